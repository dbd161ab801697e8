
(jsx_element) @markup
(jsx_text) @unread
(jsx_expression . (comment) .) @prose
