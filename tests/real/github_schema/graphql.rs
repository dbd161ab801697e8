use apollo_compiler::ExecutableDocument;
use apollo_compiler::ast::Type;
use apollo_compiler::executable::{Field, Selection, SelectionSet};
use apollo_compiler::request::coerce_variable_values;
use apollo_compiler::schema::ExtendedType;
use apollo_compiler::validation::Valid;
use serde_json::Value;

use crate::support::github::Exchange;

pub struct Schema(Valid<apollo_compiler::Schema>);

impl Schema {
    pub fn parse(text: &str) -> Self {
        Self(apollo_compiler::Schema::parse_and_validate(text, "schema.graphql").unwrap())
    }

    /// Gives the operation's name.
    pub fn check(&self, exchange: &Exchange) -> Result<String, String> {
        let request = exchange.request.json();
        let document = ExecutableDocument::parse_and_validate(&self.0, request["query"].as_str().unwrap(), "request");
        let document = document.map_err(|invalid| invalid.errors.to_string())?;
        let operation = document.operations.get(None).map_err(|error| error.message().to_string())?;
        let variables = serde_json::from_value(request["variables"].clone()).unwrap();
        coerce_variable_values(&self.0, operation, &variables).map_err(|error| error.message().to_string())?;
        let answer: Value = serde_json::from_slice(&exchange.reply.body).unwrap();
        self.object(&document, &operation.selection_set, &answer["data"])?;
        Ok(operation.name.as_ref().ok_or("the operation has no name")?.to_string())
    }

    /// Of the selected fields, those that the answer has.
    fn object(&self, document: &ExecutableDocument, set: &SelectionSet, answer: &Value) -> Result<(), String> {
        set.selections.iter().try_for_each(|selection| match selection {
            Selection::Field(field) => {
                let value = answer.get(field.response_key().as_str());
                value.map_or(Ok(()), |value| self.value(document, field, field.ty(), value))
            }
            Selection::InlineFragment(inline) => self.object(document, &inline.selection_set, answer),
            Selection::FragmentSpread(spread) => {
                self.object(document, &document.fragments[&spread.fragment_name].selection_set, answer)
            }
        })
    }

    fn value(&self, document: &ExecutableDocument, field: &Field, kind: &Type, value: &Value) -> Result<(), String> {
        let name = kind.inner_named_type();
        let fits = match (value, &self.0.types[name]) {
            (Value::Null, _) => !kind.is_non_null(),
            (Value::Array(items), _) if kind.is_list() => {
                return items.iter().try_for_each(|item| self.value(document, field, kind.item_type(), item));
            }
            _ if kind.is_list() => false,
            (_, ExtendedType::Enum(known)) => value.as_str().is_some_and(|word| known.values.contains_key(word)),
            (_, ExtendedType::Scalar(_)) if name == "Int" => value.is_i64(),
            (_, ExtendedType::Scalar(_)) if name == "Boolean" => value.is_boolean(),
            (_, ExtendedType::Scalar(_)) => value.is_string(),
            (Value::Object(_), _) => return self.object(document, &field.selection_set, value),
            _ => false,
        };
        if fits { Ok(()) } else { Err(format!("the answer's `{}` is {value}, not of type {kind}", field.name)) }
    }
}
