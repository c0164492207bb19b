//! `usher schema`: JSON Schemas of usher's formats, for editors.

use serde_json::{Value, json};

use super::{CommandStatus, terminal, test};
use crate::files::{layout_schema, schema_of_kind};
use crate::policy::Scope;

/// Print the JSON Schema of a file format, for an editor
#[derive(clap::Args)]
#[command(after_help = "Examples:
  usher schema policy > policy.schema.json")]
pub struct SchemaArgs {
    /// The format to describe
    format: SchemaName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemaName {
    Policy,
    Test,
    Layout,
}

/// Runs `usher schema`.
pub fn run(args: SchemaArgs) -> anyhow::Result<CommandStatus> {
    let mut schema = match args.format {
        SchemaName::Policy => json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "ClusterUsherPolicy or UsherPolicy",
            "oneOf": Scope::ALL.map(policy_schema),
        }),
        SchemaName::Test => test::format::SCHEMA.clone(),
        SchemaName::Layout => layout_schema(),
    };
    close(&mut schema);
    terminal::json(&schema)?;
    Ok(CommandStatus::Success)
}

fn policy_schema(scope: Scope) -> Value {
    let properties = json!({"spec": scope.spec_schema(), "status": {}});
    let body =
        json!({"type": "object", "required": ["metadata", "spec"], "properties": properties});
    schema_of_kind(scope.kind(), body)
}

/// usher refuses unknown fields, so an editor should mark them.
fn close(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.values_mut().for_each(close);
            if fields.contains_key("properties") {
                fields.insert("additionalProperties".into(), false.into());
            }
        }
        Value::Array(choices) => choices.iter_mut().for_each(close),
        _ => {}
    }
}
