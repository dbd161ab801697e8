[(comment) (line_continuation) (string_end) (pass_statement) ";"] @prose
((comment) @code (#match? @code "^#!/"))
(parenthesized_expression ["(" ")"] @prose) @grouping
(string_start) @quote
[(string_content) (format_specifier) (interpolation "=")] @literal
(block) @indented

; A docstring, or any other string that is not used. An f-string may call something.
((expression_statement . (string (string_start) @_start) .) @prose
  (#match? @_start "^[rRuU]?[\"']"))

; `a[1,]` is not `a[1]`.
(subscript "]" @code)
(tuple_pattern ")" @code)

[(import_statement) (import_from_statement) (future_import_statement)] @import
((expression_statement [(assignment left: (identifier) @_name) (augmented_assignment left: (identifier) @_name)]) @import
  (#eq? @_name "__all__"))
(import_statement name: (_) @whole)
(import_from_statement module_name: (_) @from name: (_) @name)
; Nothing tells which names it hides.
(import_from_statement (wildcard_import)) @code
; Its author has told the linter that it is there for its effect.
(((import_statement) @code . (comment) @_comment) (#match? @_comment "F401|unused-import|noqa\\s*$"))
; Inside a function it may be there for its effect, as in Django's `ready`.
(function_definition body: (block [(import_statement) (import_from_statement)] @code))

(function_definition ["->" (type) (type_parameter)] @inert)
(typed_parameter [":" (type)] @inert)
(typed_default_parameter [":" (type)] @inert)
[(typed_parameter) (typed_default_parameter) (default_parameter)] @annotated
(assignment [":" (type)] @inert)
(expression_statement (assignment !right)) @inert
((if_statement condition: (_) @_condition !alternative) @inert
  (#match? @_condition "^(\\w+\\.)?TYPE_CHECKING$"))
((decorated_definition (decorator (_) @_name)) @inert
  (#match? @_name "^(\\w+\\.)?overload$"))
((module (expression_statement (assignment left: (identifier) @_name right: (string))) @inert)
  (#eq? @_name "__version__"))

((expression_statement (assignment right: (call function: (_) @_function))) @inert
  (#match? @_function "^(\\w+\\.)?(TypeVar|TypeVarTuple|ParamSpec)$"))

; These only say what other code has to provide.
((class_definition superclasses: (argument_list [(identifier) (attribute)] @_base)) @inert
  (#match? @_base "^(\\w+\\.)?TypedDict$")
  (#not-match? @inert "Annotated\\["))
((decorated_definition
  (decorator (_) @_name)
  (function_definition
    body: [
      (block . [(pass_statement) (raise_statement) (expression_statement [(string) (ellipsis)])] .)
      (block . (expression_statement (string)) . [(pass_statement) (raise_statement) (expression_statement (ellipsis))] .)
    ])) @declaration
  (#match? @_name "^(\\w+\\.)?abstractmethod$"))
((class_definition
  "class" @inert
  name: (_) @inert
  superclasses: (argument_list (_) @_base) @inert
  ":" @inert) @annotated
  (#match? @_base "^(\\w+\\.)?Protocol(\\[|$)"))
((class_definition
  superclasses: (argument_list (_) @_base)
  body: (block
    [
      (function_definition body: (block . (expression_statement (string))? . (expression_statement [(string) (ellipsis)]) .))
      (decorated_definition (function_definition body: (block . (expression_statement (string))? . (expression_statement [(string) (ellipsis)]) .)))
    ] @inert))
  (#match? @_base "^(\\w+\\.)?Protocol(\\[|$)"))

; Data classes, validators and web frameworks act on annotations, through a decorator or a base class.
(decorated_definition (class_definition body: (block [(expression_statement) (if_statement)] @reflected)))
((class_definition superclasses: (argument_list (_) @_base) body: (block [(expression_statement) (if_statement)] @reflected))
  (#not-match? @_base "^(\\w+\\.)?(Protocol|Generic|ABC|object)(\\[|$)"))
((type) @reflected (#match? @reflected "Annotated\\["))
((decorated_definition (decorator (_) @_name) (function_definition [(parameters) (type)] @reflected))
  (#not-any-of? @_name "property" "staticmethod" "classmethod" "abstractmethod"))

((module (function_definition name: (_) @_name) @private_function)
  (#match? @_name "^_[^_]"))

[(module (_) @statement) (block (_) @statement) (list [(tuple) (list) (dictionary) (call)] @statement)]
(function_definition) @function
(keyword_argument name: (_) @label)
