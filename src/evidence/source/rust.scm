[(line_comment) (block_comment)] @prose
(parenthesized_expression ["(" ")"] @prose) @grouping
[(string_literal) (raw_string_literal) (char_literal)] @literal

; `(a,)` is not `(a)`.
[(tuple_pattern ")" @code) (token_tree ")" @code)]

[(use_declaration) (extern_crate_declaration) (mod_item !body)] @import
((attribute_item) @condition . (use_declaration))
((attribute_item) @condition . (attribute_item) . (use_declaration))
(extern_crate_declaration) @name
(use_declaration argument: [(identifier) (scoped_identifier) (use_as_clause) (use_wildcard)] @name)
(scoped_use_list path: (_) @from list: (use_list [(self) (identifier) (scoped_identifier) (use_as_clause) (use_wildcard)] @name))

([(attribute_item (attribute . (identifier) @_name)) (inner_attribute_item (attribute . (identifier) @_name))] @inert
  (#any-of? @_name "allow" "expect" "warn" "deny" "forbid" "doc" "inline" "must_use" "deprecated"))
([(attribute_item) (inner_attribute_item)] @inert (#match? @inert "^#!?\\[cfg_attr\\(docsrs,"))
(visibility_modifier) @inert

((source_file (function_item) @private_function)
  (#match? @private_function "^(async |const )?fn "))

[(source_file (_) @statement) (declaration_list (_) @statement) (block (_) @statement) (array_expression (tuple_expression) @statement)]
[(function_item) (macro_definition)] @function
(field_identifier) @label
