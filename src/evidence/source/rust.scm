[(line_comment) (block_comment)] @prose
(parenthesized_expression ["(" ")"] @prose) @grouping
[(string_literal) (raw_string_literal) (char_literal)] @literal

[(use_declaration) (extern_crate_declaration)] @import

([(attribute_item (attribute . (identifier) @_name)) (inner_attribute_item (attribute . (identifier) @_name))] @inert
  (#any-of? @_name "allow" "expect" "warn" "deny" "forbid" "doc" "inline" "must_use" "deprecated"))

((source_file (function_item) @private_function)
  (#match? @private_function "^(async |const )?fn "))
