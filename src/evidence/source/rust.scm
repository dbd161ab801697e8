[(line_comment) (block_comment)] @prose
(parenthesized_expression ["(" ")"] @prose) @grouping
[(string_literal) (raw_string_literal) (char_literal)] @literal

; `(a,)` is not `(a)`.
(tuple_pattern ")" @code)

[(use_declaration) (extern_crate_declaration)] @import
(extern_crate_declaration) @name
(use_declaration argument: [(identifier) (scoped_identifier) (use_as_clause) (use_wildcard)] @name)
(scoped_use_list path: (_) @from list: (use_list [(self) (identifier) (scoped_identifier) (use_as_clause) (use_wildcard)] @name))

([(attribute_item (attribute . (identifier) @_name)) (inner_attribute_item (attribute . (identifier) @_name))] @inert
  (#any-of? @_name "allow" "expect" "warn" "deny" "forbid" "doc" "inline" "must_use" "deprecated"))

((source_file (function_item) @private_function)
  (#match? @private_function "^(async |const )?fn "))
