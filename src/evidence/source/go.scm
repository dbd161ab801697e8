; The others are directives to the compiler.
((comment) @prose (#not-match? @prose "^//(go:|export )"))
((comment) @prose (#match? @prose "^//go:generate "))
; So is the C above this import.
(((comment) @code . (import_declaration (import_spec path: (_) @_path))) (#eq? @_path "\"C\""))
";" @prose
(for_clause ";" @code)
(parenthesized_expression ["(" ")"] @prose) @grouping
(statement_list) @grouping
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @literal

(import_declaration) @import
(import_spec) @whole
; It is there for its effect.
(import_spec name: (blank_identifier)) @code

((function_declaration name: (_) @_name) @private_function
  (#match? @_name "^[a-z]")
  (#not-any-of? @_name "init" "main"))
[(source_file (_) @statement) (statement_list (_) @statement) (literal_element (literal_value) @statement)]
[(function_declaration) (method_declaration)] @function
(field_identifier) @label
