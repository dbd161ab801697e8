use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, json_schema};
use serde_json::{Value, json};

use super::Config;

/// Draft 7, which editors' TOML servers read. It knows the keys and their types; `parse` also validates the values.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(without_null)).into_generator();
    let mut schema = generator.into_root_schema_for::<Config>().to_value();
    schema["title"] = ".dispatch/config.toml".into();
    schema["required"] = json!(["checks"]);
    let checks = &mut schema["properties"]["checks"];
    checks["required"] = json!(["test"]);
    checks["properties"] = json!({"test": json_schema!({"description": "Runs the tests.", "type": "string"})});
    checks.as_object_mut().and_then(|checks| checks.remove("default"));
    schema
}

/// TOML has no null: a key without a value is left out. Rust's number formats mean nothing there either.
fn without_null(schema: &mut Schema) {
    schema.remove("format");
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    for key in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(choices)) = schema.get_mut(key) {
            choices.retain(|choice| !(choice.is_null() || choice == "null" || choice["type"] == "null"));
        }
    }
    if let Some([only]) = schema.get("type").and_then(Value::as_array).cloned().as_deref() {
        schema.insert("type".into(), only.clone());
    }
}
