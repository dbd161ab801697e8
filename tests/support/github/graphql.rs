//! Executes any GraphQL document over lazy objects. It knows nothing of the schema but how GitHub pages and fails.

use graphql_parser::query::{
    Definition, Directive, Field, OperationDefinition, Selection, SelectionSet, Type, TypeCondition, Value as Literal,
    parse_query,
};
use serde_json::{Map, Value, json};

type Selections<'d> = SelectionSet<'d, &'d str>;
type Resolver<'a> = Box<dyn Fn(&str, &Value) -> Option<Node<'a>> + 'a>;

pub enum Node<'a> {
    Scalar(Value),
    List(Vec<Node<'a>>),
    /// Its type, and its fields by name and arguments.
    Object(&'static str, Resolver<'a>),
    /// Null in the answer, with an error of this type and message.
    Failed(&'static str, String),
    /// GitHub refuses the whole document.
    Refused(String),
}

pub fn null<'a>() -> Node<'a> {
    Node::Scalar(Value::Null)
}

/// An object with the scalar fields in `scalars`, and those that `more` knows.
pub fn object<'a>(
    kind: &'static str,
    scalars: Value,
    more: impl Fn(&str, &Value) -> Option<Node<'a>> + 'a,
) -> Node<'a> {
    let field =
        move |name: &str, args: &Value| scalars.get(name).cloned().map(Node::Scalar).or_else(|| more(name, args));
    Node::Object(kind, Box::new(field))
}

pub fn record<'a>(kind: &'static str, scalars: Value) -> Node<'a> {
    object(kind, scalars, |_, _| None)
}

/// The page of `all` that the arguments ask for.
pub fn connection<'a, T: Clone + 'a>(
    args: &Value,
    all: impl IntoIterator<Item = T>,
    node: impl Fn(T) -> Node<'a> + 'a,
) -> Node<'a> {
    let all: Vec<T> = all.into_iter().collect();
    let cursor = |name: &str| args[name].as_str().map(|text| text.strip_prefix("cursor:")?.parse::<usize>().ok());
    let (Some(after), Some(before)) =
        (cursor("after").unwrap_or(Some(0)), cursor("before").unwrap_or(Some(usize::MAX)))
    else {
        return Node::Failed("INVALID_CURSOR_ARGUMENTS", "That does not appear to be a valid cursor.".into());
    };
    let from = after.min(all.len());
    let to = before.saturating_sub(1).min(all.len());
    let page = match (args["first"].as_u64(), args["last"].as_u64()) {
        (Some(first @ 0..=100), None) => Some(from..to.min(from + first as usize)),
        (None, Some(last @ 0..=100)) => Some(from.max(to.saturating_sub(last as usize))..to),
        (None, None) => None,
        _ => return Node::Refused("A connection takes either `first` or `last`, of at most 100 records.".into()),
    };
    object("Connection", json!({"totalCount": all.len()}), move |name, _| {
        let Some(page) = page.clone() else {
            return Some(Node::Refused("You must provide a `first` or `last` value to paginate.".into()));
        };
        let cursor = |position: usize| (!page.is_empty()).then(|| format!("cursor:{position}"));
        let info = json!({
            "hasNextPage": page.end < all.len(), "endCursor": cursor(page.end),
            "hasPreviousPage": page.start > 0, "startCursor": cursor(page.start + 1),
        });
        match name {
            "nodes" => Some(Node::List(all[page].iter().cloned().map(&node).collect())),
            "pageInfo" => Some(record("PageInfo", info)),
            _ => None,
        }
    })
}

pub struct Operation<'d> {
    is_mutation: bool,
    selections: Selections<'d>,
    fragments: Vec<(&'d str, &'d str, Selections<'d>)>,
    variables: Map<String, Value>,
    failing: &'d [&'d str],
    errors: Vec<Value>,
}

fn refusal(message: String) -> Value {
    json!({"errors": [{"message": message}]})
}

fn undefined(field: &str, kind: &str) -> Value {
    let extensions = json!({"code": "undefinedField", "typeName": kind, "fieldName": field});
    json!({"errors": [{"message": format!("Field '{field}' doesn't exist on type '{kind}'"), "extensions": extensions}]})
}

impl<'d> Operation<'d> {
    /// The error is the whole answer. A `missing` field is refused even where it would not be reached.
    pub fn parse(request: &'d Value, missing: &[&str], failing: &'d [&'d str]) -> Result<Self, Value> {
        let text = request["query"].as_str().unwrap_or_default();
        let document = parse_query::<&str>(text).map_err(|error| refusal(error.to_string()))?;
        let mut fragments = Vec::new();
        let mut operations = Vec::new();
        for definition in document.definitions {
            match definition {
                Definition::Fragment(fragment) => {
                    let TypeCondition::On(kind) = fragment.type_condition;
                    fragments.push((fragment.name, kind, fragment.selection_set));
                }
                Definition::Operation(OperationDefinition::Query(query)) => {
                    operations.push((query.name, false, query.variable_definitions, query.selection_set));
                }
                Definition::Operation(OperationDefinition::Mutation(change)) => {
                    operations.push((change.name, true, change.variable_definitions, change.selection_set));
                }
                Definition::Operation(OperationDefinition::SelectionSet(set)) => {
                    operations.push((None, false, vec![], set))
                }
                Definition::Operation(_) => return Err(refusal("Subscriptions are not supported".into())),
            }
        }
        let mut sets =
            operations.iter().map(|operation| &operation.3).chain(fragments.iter().map(|fragment| &fragment.2));
        if let Some(field) = sets.find_map(|set| find_field(set, missing)) {
            return Err(undefined(field, "Issue"));
        }
        operations.retain(|(name, ..)| request["operationName"].as_str().is_none_or(|wanted| *name == Some(wanted)));
        let Ok([(_, is_mutation, declared, selections)]) = <[_; 1]>::try_from(operations) else {
            return Err(refusal("An operation name is required".into()));
        };
        let mut this = Self { is_mutation, selections, fragments, variables: Map::new(), failing, errors: Vec::new() };
        for variable in declared {
            let default = variable.default_value.as_ref().map_or(Ok(Value::Null), |value| this.value(value))?;
            let value = request["variables"].get(variable.name).cloned().unwrap_or(default);
            if !fits(&value, &variable.var_type) {
                let name = variable.name;
                let kind = variable.var_type;
                return Err(refusal(format!("Variable ${name} of type {kind} was provided invalid value")));
            }
            this.variables.insert(variable.name.into(), value);
        }
        Ok(this)
    }

    pub fn is_mutation(&self) -> bool {
        self.is_mutation
    }

    pub fn execute(mut self, root: Node) -> Value {
        match self.complete(root, &self.selections.clone(), &mut Vec::new()) {
            Ok(data) if self.errors.is_empty() => json!({"data": data}),
            Ok(data) => json!({"data": data, "errors": self.errors}),
            Err(refusal) => refusal,
        }
    }

    fn complete(&mut self, node: Node, selections: &Selections<'d>, path: &mut Vec<Value>) -> Result<Value, Value> {
        match node {
            Node::Scalar(value) => Ok(value),
            Node::Refused(message) => Err(refusal(message)),
            Node::Failed(kind, message) => {
                self.errors.push(json!({"type": kind, "path": path, "message": message}));
                Ok(Value::Null)
            }
            Node::List(nodes) => {
                let item = |(index, node): (usize, Node)| self.below(index.into(), node, selections, path);
                nodes.into_iter().enumerate().map(item).collect()
            }
            Node::Object(kind, resolve) => {
                let mut fields = Vec::new();
                let mut answer = Map::new();
                self.collect(kind, selections, &mut fields)?;
                for field in fields {
                    let node = match field.name {
                        "__typename" => Node::Scalar(kind.into()),
                        name if self.failing.contains(&name) => Node::Failed(
                            "SERVICE_UNAVAILABLE",
                            "Something went wrong while executing your query.".into(),
                        ),
                        name => {
                            resolve(name, &self.arguments(&field.arguments)?).ok_or_else(|| undefined(name, kind))?
                        }
                    };
                    let key = field.alias.unwrap_or(field.name);
                    answer.insert(key.into(), self.below(key.into(), node, &field.selection_set, path)?);
                }
                Ok(answer.into())
            }
        }
    }

    fn below(&mut self, step: Value, node: Node, set: &Selections<'d>, path: &mut Vec<Value>) -> Result<Value, Value> {
        path.push(step);
        let value = self.complete(node, set, path);
        path.pop();
        value
    }

    /// The fields that apply to an object of this type. Those with one key become one.
    fn collect(&self, kind: &str, set: &Selections<'d>, fields: &mut Vec<Field<'d, &'d str>>) -> Result<(), Value> {
        for selection in &set.items {
            match selection {
                Selection::Field(field) if self.is_included(&field.directives)? => {
                    let key = |field: &Field<'d, &'d str>| field.alias.unwrap_or(field.name);
                    match fields.iter_mut().find(|other| key(other) == key(field)) {
                        Some(other) => other.selection_set.items.extend(field.selection_set.items.clone()),
                        None => fields.push(field.clone()),
                    }
                }
                Selection::FragmentSpread(spread) if self.is_included(&spread.directives)? => {
                    let found = self.fragments.iter().find(|(name, ..)| *name == spread.fragment_name);
                    let (_, on, set) =
                        found.ok_or_else(|| refusal(format!("{} is not defined", spread.fragment_name)))?;
                    if is_a(kind, on) {
                        self.collect(kind, set, fields)?;
                    }
                }
                Selection::InlineFragment(inline)
                    if self.is_included(&inline.directives)?
                        && inline.type_condition.as_ref().is_none_or(|TypeCondition::On(on)| is_a(kind, on)) =>
                {
                    self.collect(kind, &inline.selection_set, fields)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_included(&self, directives: &[Directive<'d, &'d str>]) -> Result<bool, Value> {
        directives.iter().try_fold(true, |included, directive| {
            Ok(included && self.arguments(&directive.arguments)?["if"] == (directive.name == "include"))
        })
    }

    fn arguments(&self, arguments: &[(&'d str, Literal<'d, &'d str>)]) -> Result<Value, Value> {
        arguments.iter().map(|(name, value)| Ok((*name, self.value(value)?))).collect()
    }

    fn value(&self, literal: &Literal<'d, &'d str>) -> Result<Value, Value> {
        Ok(match literal {
            Literal::Variable(name) => self
                .variables
                .get(*name)
                .cloned()
                .ok_or_else(|| refusal(format!("Variable ${name} is not declared")))?,
            Literal::Int(number) => number.as_i64().into(),
            Literal::Float(number) => (*number).into(),
            Literal::String(text) => text.as_str().into(),
            Literal::Enum(name) => (*name).into(),
            Literal::Boolean(truth) => (*truth).into(),
            Literal::Null => Value::Null,
            Literal::List(items) => items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?,
            Literal::Object(fields) => self.arguments(&fields.clone().into_iter().collect::<Vec<_>>())?,
        })
    }
}

fn find_field<'d>(set: &Selections<'d>, names: &[&str]) -> Option<&'d str> {
    set.items.iter().find_map(|selection| match selection {
        Selection::Field(field) if names.contains(&field.name) => Some(field.name),
        Selection::Field(field) => find_field(&field.selection_set, names),
        Selection::InlineFragment(inline) => find_field(&inline.selection_set, names),
        Selection::FragmentSpread(_) => None,
    })
}

fn fits<'d>(value: &Value, kind: &Type<'d, &'d str>) -> bool {
    match kind {
        Type::NonNullType(inner) => !value.is_null() && fits(value, inner),
        _ if value.is_null() => true,
        Type::ListType(inner) => list(value).into_iter().all(|item| fits(item, inner)),
        Type::NamedType("Int") => value.as_i64().is_some_and(|number| i32::try_from(number).is_ok()),
        Type::NamedType("String" | "ID") => value.is_string(),
        Type::NamedType("Boolean") => value.is_boolean(),
        Type::NamedType(_) => true,
    }
}

/// One value stands for a list of one.
pub fn list(value: &Value) -> Vec<&Value> {
    value.as_array().map_or(vec![value], |items| items.iter().collect())
}

fn is_a(kind: &str, condition: &str) -> bool {
    match condition {
        "Node" => true,
        "Actor" => ["User", "Bot"].contains(&kind),
        "Assignable" | "Closable" | "Labelable" => ["Issue", "PullRequest"].contains(&kind),
        "Comment" => kind.starts_with("Issue") || kind.starts_with("PullRequest"),
        _ => kind == condition || (kind == "Connection" && condition.ends_with(kind)),
    }
}
