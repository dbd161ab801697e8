use schemars::generate::SchemaSettings;

use crate::model::{Diagnosis, Premise, Review, Role, Trials, Work};

/// The JSON Schema of a role's answer. It names no draft, because Claude Code refuses a schema that names 2020-12.
pub fn of(role: Role) -> String {
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
    let generator = settings.into_generator();
    let schema = match role {
        Role::Premise => generator.into_root_schema_for::<Premise>(),
        Role::Smoke => generator.into_root_schema_for::<Trials>(),
        Role::Diagnose => generator.into_root_schema_for::<Diagnosis>(),
        Role::Review => generator.into_root_schema_for::<Review>(),
        Role::Test | Role::Implement | Role::Fix => generator.into_root_schema_for::<Work>(),
    };
    schema.as_value().to_string()
}
