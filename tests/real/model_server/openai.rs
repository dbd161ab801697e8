use serde_json::{Value, json};

use super::{Reply, Turn, refusal, stream};

pub fn reply(turn: Option<Turn>, id: usize, request: &Value) -> Reply {
    let error =
        |status, kind: &str, message: &str| refusal(status, json!({"error": {"type": kind, "message": message}}));
    let say = |text: &str| json!({"type": "message", "role": "assistant", "id": format!("msg_{id}"), "content": [{"type": "output_text", "text": text}]});
    let item = match turn {
        None => return error(400, "invalid_request_error", "the script has no such turn"),
        Some(Turn::Fail(status, kind)) => return error(status, kind, "a scripted failure"),
        Some(Turn::Limit(reset)) => {
            return refusal(
                429,
                json!({"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}}),
            );
        }
        Some(Turn::Say(text)) => say(text),
        Some(Turn::Answer(answer)) => say(&with_every_field(answer, &request["text"]["format"]["schema"]).to_string()),
        // Codex offers its default model a shell only from within JavaScript.
        Some(Turn::Bash(command)) => {
            let input = format!("text(await tools.exec_command({}))", json!({"cmd": command}));
            json!({"type": "custom_tool_call", "call_id": format!("call_{id}"), "name": "exec", "input": input})
        }
    };
    let usage = json!({"input_tokens": 10_000, "output_tokens": 1000, "total_tokens": 11_000});
    stream(&[
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": format!("response_{id}"), "usage": usage}}),
    ])
}

/// A strict schema lets a model leave nothing out.
fn with_every_field(mut answer: Value, schema: &Value) -> Value {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if answer.get(name).is_none() {
            answer[name] = if field["type"] == "array" { json!([]) } else { Value::Null };
        }
    }
    answer
}
