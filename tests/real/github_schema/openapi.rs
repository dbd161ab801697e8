use serde_json::Value;

use crate::support::github::Exchange;

pub struct Description(Value);

/// A request must have every required field. The stand-in's answers leave most of them out.
#[derive(Clone, Copy, PartialEq)]
enum Fields {
    Required,
    Some,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Description {
    pub fn parse(text: &str) -> Self {
        Self(serde_json::from_str(text).unwrap())
    }

    /// Gives the operation's id.
    pub fn check(&self, Exchange { request, reply }: &Exchange) -> Result<String, String> {
        let operation = self.operation(&request.method, request.path()).ok_or("there is no such endpoint")?;
        for (name, text) in url::form_urlencoded::parse(request.query().as_bytes()) {
            let mut known = items(&operation["parameters"]).map(|parameter| self.resolved(parameter));
            let parameter = known.find(|parameter| parameter["in"] == "query" && parameter["name"] == *name);
            let parameter = parameter.ok_or(format!("there is no parameter `{name}`"))?;
            let value = text.parse::<u64>().map_or(text.into(), Value::from);
            self.fits(&name, &value, &parameter["schema"], Fields::Required)?;
        }
        if !request.body.is_empty() || operation["requestBody"]["required"] == true {
            self.content("request", &request.body, &operation["requestBody"], Fields::Required)?;
        }
        let response = operation["responses"].get(reply.status.to_string());
        let response = response.ok_or(format!("it never answers {}", reply.status))?;
        if !reply.body.is_empty() {
            self.content("answer", &reply.body, response, Fields::Some)?;
        }
        Ok(operation["operationId"].as_str().unwrap().into())
    }

    /// Of the templates that match, the one with the fewest placeholders.
    fn operation(&self, method: &str, path: &str) -> Option<&Value> {
        let matches = |template: &str| {
            let agree = |(wanted, part): (&str, &str)| wanted == part || wanted.starts_with('{');
            template.split('/').count() == path.split('/').count()
                && template.split('/').zip(path.split('/')).all(agree)
        };
        let found = self.0["paths"].as_object()?.iter().filter(|(template, _)| matches(template));
        found.min_by_key(|(template, _)| template.matches('{').count())?.1.get(method.to_lowercase())
    }

    fn resolved<'a>(&'a self, part: &'a Value) -> &'a Value {
        part["$ref"].as_str().map_or(part, |pointer| self.resolved(self.0.pointer(&pointer[1..]).unwrap()))
    }

    fn content(&self, what: &str, body: &[u8], described: &Value, fields: Fields) -> Result<(), String> {
        let schema = self.resolved(described)["content"]["application/json"].get("schema");
        let value = serde_json::from_slice(body).map_err(|error| format!("the {what} is not JSON: {error}"))?;
        self.fits(what, &value, schema.ok_or(format!("the {what} should have no body"))?, fields)
    }

    /// A schema, and those that it is made of.
    fn parts<'a>(&'a self, schema: &'a Value) -> Vec<&'a Value> {
        let schema = self.resolved(schema);
        items(&schema["allOf"]).flat_map(|part| self.parts(part)).chain([schema]).collect()
    }

    /// Stricter than JSON Schema: a field that is not described is a fault.
    fn fits(&self, place: &str, value: &Value, schema: &Value, fields: Fields) -> Result<(), String> {
        let parts = self.parts(schema);
        let keyword = |name: &str| parts.iter().find_map(|part| part.get(name));
        if value.is_null() && keyword("nullable") == Some(&Value::Bool(true)) {
            return Ok(());
        }
        if let Some(choices) = keyword("oneOf").or(keyword("anyOf")) {
            let mut choices = items(choices).map(|choice| {
                // Beside the choices, a schema may have fields that all of them share.
                let mut shared = self.resolved(schema).clone();
                shared.as_object_mut().unwrap().retain(|name, _| !["oneOf", "anyOf"].contains(&name.as_str()));
                self.fits(place, value, &serde_json::json!({"allOf": [choice, shared]}), fields)
            });
            return choices.find(Result::is_ok).unwrap_or(Err(format!("{place} is {value}, which fits no choice")));
        }
        let is_of_type = match keyword("type").and_then(Value::as_str) {
            Some("string") => value.is_string(),
            Some("integer") => value.is_i64(),
            Some("boolean") => value.is_boolean(),
            Some("array") => value.is_array(),
            Some("object") => value.is_object(),
            other => return Err(format!("{place} has the type {other:?}, which this check does not know")),
        };
        if !is_of_type || keyword("enum").is_some_and(|known| !items(known).any(|word| word == value)) {
            return Err(format!("{place} cannot be {value}"));
        }
        for item in items(value) {
            self.fits(&format!("{place}[]"), item, keyword("items").unwrap(), fields)?;
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            let described = parts.iter().find_map(|part| part["properties"].get(name));
            self.fits(
                &format!("{place}.{name}"),
                field,
                described.ok_or(format!("{place} has no field `{name}`"))?,
                fields,
            )?;
        }
        let mut required = parts.iter().flat_map(|part| items(&part["required"])).filter_map(Value::as_str);
        match required.find(|name| fields == Fields::Required && value.get(name).is_none()) {
            Some(name) => Err(format!("{place} lacks `{name}`")),
            None => Ok(()),
        }
    }
}
