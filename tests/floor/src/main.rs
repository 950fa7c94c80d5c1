//! The benchmark's floor: the least that a Rust Lambda with the AWS SDK can do. It counts the call
//! in DynamoDB and replies. It starts the SDK as the facade does, which is the quickest way we know.

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let table = std::env::var("QUOTA_TABLE")?;
    let dynamo = Client::new(&atf_platform::aws::from_environment()?);
    lambda_runtime::run(service_fn(|_: LambdaEvent<Value>| count(&dynamo, &table))).await
}

async fn count(dynamo: &Client, table: &str) -> Result<Value, Error> {
    dynamo
        .update_item()
        .table_name(table)
        .key("pk", S("quota#floor".into()))
        .update_expression("ADD used :one")
        .expression_attribute_values(":one", N("1".into()))
        .send()
        .await?;
    Ok(json!({"statusCode": 200, "body": r#"{"counted":true}"#}))
}
