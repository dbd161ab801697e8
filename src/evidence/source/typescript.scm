[(comment) ";"] @prose
; As the body of a loop or a branch, it is all that they do.
(_ [body: (empty_statement ";" @code) consequence: (empty_statement ";" @code)])
(else_clause (empty_statement ";" @code))
(string ["\"" "'"] @prose)
(parenthesized_expression ["(" ")"] @prose) @grouping
; These end a chain of `?.`, which would otherwise skip what follows.
((_ [object: (parenthesized_expression "(" @code) function: (parenthesized_expression "(" @code)] @_chain)
  (#match? @_chain "\\?\\."))
; Without these, the braces are a block.
(arrow_function body: (parenthesized_expression "(" @code (object)))
(arrow_function parameters: (formal_parameters ["(" ")"] @inert) @annotated)
[(string_fragment) (escape_sequence) (regex_pattern)] @literal

; An import that names nothing is there for its effect.
(import_statement (import_clause)) @import
(export_statement [(export_clause) (namespace_export) "*"]) @import
((lexical_declaration
  . (variable_declarator
    value: [
      (call_expression function: (identifier) @_function arguments: (arguments . (string) .))
      (member_expression object: (call_expression function: (identifier) @_function arguments: (arguments . (string) .)))
    ]) .) @import
  (#eq? @_function "require"))

(import_statement (import_clause [(identifier) (namespace_import)] @whole) source: (_) @from)
((import_statement (import_clause (named_imports (import_specifier) @name)) source: (_) @from)
  (#not-match? @name "^type\\s"))
(export_statement (export_clause (export_specifier) @export) source: (_)? @from)
(export_statement ["*" (namespace_export)] @export source: (_) @from)
(variable_declarator name: [(identifier) @whole (object_pattern (_) @name)] value: (_) @from
  (#match? @from "^require\\("))

; These only export a name, under that name.
(export_statement "export" @inert declaration: (_)) @annotated
((assignment_expression left: (_) @_exports right: (object [(shorthand_property_identifier) ","] @inert))
  (#eq? @_exports "module.exports"))
((expression_statement
  (assignment_expression left: (member_expression object: (_) @_exports property: (_) @_name) right: (identifier) @_value)) @inert
  (#any-of? @_exports "exports" "module.exports")
  (#eq? @_name @_value))

[
  (type_annotation)
  (type_predicate_annotation)
  (asserts_annotation)
  (type_arguments)
  (type_parameters)
  (implements_clause)
  (type_alias_declaration)
  (interface_declaration)
  (function_signature)
  (method_signature)
  (index_signature)
  (abstract_method_signature)
  (ambient_declaration)
] @inert
(export_statement [(type_alias_declaration) (interface_declaration) (function_signature) (ambient_declaration) "type"]) @inert
(import_statement "type") @inert
(as_expression ["as" "const" (type)] @inert)
(satisfies_expression ["satisfies" (type)] @inert)
(non_null_expression "!" @inert)
(public_field_definition ["abstract" "declare"]) @inert
(optional_parameter "?" @inert)
(formal_parameters (required_parameter pattern: (this)) @inert . ","? @inert)
(required_parameter (accessibility_modifier) "readonly" @inert)
(public_field_definition ["?" "!" "readonly" (accessibility_modifier)] @inert)
(method_definition [(accessibility_modifier) (override_modifier)] @inert)
[(as_expression) (satisfies_expression) (non_null_expression) (required_parameter) (optional_parameter) (class_heritage)] @annotated

; A decorator can be given the types, as for dependency injection.
[
  (export_statement (decorator))
  (class_declaration (decorator))
  (abstract_class_declaration (decorator))
  (class_body (decorator))
  (public_field_definition (decorator))
] @reflected

(program [(function_declaration) (generator_function_declaration)] @private_function)

[(program (_) @statement) (statement_block (_) @statement) (class_body (_) @statement) (array [(array) (object)] @statement)]
(arrow_function body: (expression) @statement)
[(function_declaration) (generator_function_declaration) (method_definition) (variable_declarator value: [(arrow_function) (function_expression)])] @function
(property_identifier) @label
