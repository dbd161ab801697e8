use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::Value;

use crate::model::{Diagnosis, ManualResults, Premise, Review, Role, Work};

/// The JSON Schema of a role's answer. It names no draft, because Claude Code refuses a schema that names 2020-12.
pub fn of(role: Role) -> String {
    generate(role).as_value().to_string()
}

/// The same in the form that OpenAI's strict mode takes: every object closed, every field required (an optional one is
/// null), and neither defaults nor Rust's number formats.
pub fn strict(role: Role) -> String {
    let mut schema = generate(role);
    let mut close = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("default");
        schema.remove("format");
        if let Some(fields) = schema.get("properties").and_then(Value::as_object) {
            schema.insert("required".into(), fields.keys().cloned().collect());
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    close.transform(&mut schema);
    schema.as_value().to_string()
}

fn generate(role: Role) -> Schema {
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
    let generator = settings.into_generator();
    match role {
        Role::Premise => generator.into_root_schema_for::<Premise>(),
        Role::Smoke => generator.into_root_schema_for::<ManualResults>(),
        Role::Diagnose => generator.into_root_schema_for::<Diagnosis>(),
        Role::Review => generator.into_root_schema_for::<Review>(),
        Role::Test | Role::Implement | Role::Fix => generator.into_root_schema_for::<Work>(),
    }
}
