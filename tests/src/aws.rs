//! The emulator, reached as an administrator or as one function's role.

use crate::{RUNTIME, Sandbox, http, text};
use atf_platform::store::{Key, Store, Write};
use atf_platform::{Platform, Table, aws::AwsHttp};
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region, SharedCredentialsProvider};
use aws_types::SdkConfig;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub fn authorization(service: &str) -> String {
    format!("AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request")
}

impl Sandbox {
    fn sdk_with(&self, credentials: Credentials) -> SdkConfig {
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new("us-east-1"));
        config
            .http_client(AwsHttp::trusting(None).unwrap())
            .endpoint_url(&self.variables["AWS_ENDPOINT_URL"])
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .build()
    }

    pub fn sdk(&self) -> SdkConfig {
        self.sdk_with(Credentials::new("test", "test", None, None, "tests"))
    }

    pub fn sdk_of(&self, function: &str) -> SdkConfig {
        RUNTIME.block_on(async {
            let described = aws_sdk_lambda::Client::new(&self.sdk())
                .get_function_configuration()
                .function_name(format!("atf-{function}"));
            let role = described.send().await.unwrap().role.unwrap();
            let assumed = aws_sdk_sts::Client::new(&self.sdk())
                .assume_role()
                .role_arn(role)
                .role_session_name("test");
            let keys = assumed.send().await.unwrap().credentials.unwrap();
            self.sdk_with(Credentials::new(
                keys.access_key_id,
                keys.secret_access_key,
                Some(keys.session_token),
                None,
                "tests",
            ))
        })
    }

    pub fn output(&self, name: &str) -> String {
        let stacks = RUNTIME
            .block_on(
                aws_sdk_cloudformation::Client::new(&self.sdk())
                    .describe_stacks()
                    .stack_name("atf")
                    .send(),
            )
            .unwrap();
        let found = stacks.stacks()[0]
            .outputs()
            .iter()
            .find(|output| output.output_key() == Some(name));
        found.unwrap().output_value().unwrap().into()
    }

    pub fn table(&self, table: Table) -> impl Store + use<> {
        let wiring = [(table.variable(), self.output(&format!("{table}TableName")))];
        Platform::new(self.sdk(), wiring.into())
            .table(table)
            .unwrap()
    }

    pub fn stored(&self, table: Table, key: &Key) -> Value {
        RUNTIME
            .block_on(self.table(table).get(key))
            .unwrap()
            .unwrap()
            .parse()
            .unwrap()
    }

    /// A table's items, in DynamoDB's JSON.
    pub fn items(&self, table: Table) -> Value {
        let scan = json!({"TableName": self.output(&format!("{table}TableName"))});
        self.call_aws("dynamodb", "DynamoDB_20120810.Scan", &scan)["Items"].clone()
    }

    pub fn put_item(&self, table: Table, item: &Value) {
        let put = json!({"TableName": self.output(&format!("{table}TableName")), "Item": item});
        self.call_aws("dynamodb", "DynamoDB_20120810.PutItem", &put);
    }

    pub fn delete_item(&self, table: Table, item: &Value) {
        let key = json!({"pk": item["pk"], "sk": item["sk"]});
        let delete = json!({"TableName": self.output(&format!("{table}TableName")), "Key": key});
        self.call_aws("dynamodb", "DynamoDB_20120810.DeleteItem", &delete);
    }

    /// The id of each of the stack's resources, by its name in the template.
    pub fn resources(&self) -> BTreeMap<String, String> {
        let client = aws_sdk_cloudformation::Client::new(&self.sdk());
        let pages = client
            .list_stack_resources()
            .stack_name("atf")
            .into_paginator();
        let all = RUNTIME
            .block_on(pages.items().send().try_collect())
            .unwrap();
        let ids = all
            .into_iter()
            .map(|it| it.logical_resource_id.zip(it.physical_resource_id));
        ids.map(Option::unwrap).collect()
    }

    /// Writes straight to a table, as an intruder with its key would.
    pub fn edit(&self, table: Table, key: &Key, change: impl Fn(&mut Value)) {
        let table = self.table(table);
        RUNTIME.block_on(async {
            loop {
                let stored = table.get(key).await.unwrap().unwrap();
                let mut body = stored.parse().unwrap();
                change(&mut body);
                let write = Write::put(key.clone(), stored.version, &body).unwrap();
                if table.commit(vec![write]).await.unwrap() == atf_platform::store::Commit::Done {
                    return;
                }
            }
        });
    }

    pub fn invoke(&self, function: &str, event: &Value) -> Value {
        let invoke = aws_sdk_lambda::Client::new(&self.sdk())
            .invoke()
            .function_name(format!("atf-{function}"));
        let reply = RUNTIME
            .block_on(invoke.payload(event.to_string().into_bytes().into()).send())
            .unwrap();
        serde_json::from_slice(reply.payload.unwrap_or_default().as_ref()).unwrap_or_default()
    }

    /// Invokes a function as another function would, and gives the status and the body.
    pub fn invoke_route(
        &self,
        function: &str,
        route: &str,
        headers: Value,
        body: &Value,
    ) -> (u64, Value) {
        let event = json!({
            "version": "2.0", "routeKey": route, "rawPath": "/", "headers": headers,
            "body": body.to_string(),
            "requestContext": {"http": {"method": "POST", "path": "/"}, "timeEpoch": 0},
        });
        let reply = self.invoke(function, &event);
        (
            reply["statusCode"].as_u64().unwrap(),
            serde_json::from_str(text(&reply["body"])).unwrap(),
        )
    }

    pub fn sweep(&self) {
        self.invoke("sweeper", &json!({}));
    }

    pub fn workflows(&self) -> aws_sdk_sfn::Client {
        aws_sdk_sfn::Client::new(&self.sdk())
    }

    /// Everything in the stack's log group.
    pub fn logs(&self) -> String {
        self.logs_with("")
    }

    /// The lines that hold this word. The emulator gives 10,000 at most.
    pub fn logs_with(&self, word: &str) -> String {
        let filter = aws_sdk_cloudwatchlogs::Client::new(&self.sdk())
            .filter_log_events()
            .filter_pattern(word)
            .log_group_name(self.output("LogGroupName"));
        let pages = RUNTIME
            .block_on(filter.into_paginator().send().try_collect())
            .unwrap();
        pages
            .iter()
            .flat_map(|page| page.events())
            .map(|event| format!("{}\n", event.message().unwrap()))
            .collect()
    }

    /// A request to a service for which the tests have no client.
    pub fn send_to_aws(&self, service: &str, route: &str, body: &str) -> http::Reply {
        let (method, path) = route.split_once(' ').unwrap();
        let headers = [
            ("authorization", &*authorization(service)),
            ("content-type", "application/x-www-form-urlencoded"),
        ];
        http::send(
            method,
            &format!("{}{path}", self.variables["AWS_ENDPOINT_URL"]),
            &headers,
            body,
        )
    }

    pub fn call_aws(&self, service: &str, target: &str, request: &Value) -> Value {
        let credential = authorization(service);
        let headers = [
            ("authorization", credential.as_str()),
            ("x-amz-target", target),
            ("content-type", "application/x-amz-json-1.0"),
        ];
        http::send(
            "POST",
            &format!("{}/", self.variables["AWS_ENDPOINT_URL"]),
            &headers,
            request.to_string(),
        )
        .ok()
    }

    /// Every event of every execution.
    pub fn workflow_histories(&self) -> String {
        let (client, mut all) = (self.workflows(), String::new());
        for machine in ["Qualification", "Order", "Refund"] {
            let listed = client
                .list_executions()
                .state_machine_arn(self.output(&format!("{machine}WorkflowArn")));
            for execution in RUNTIME.block_on(listed.send()).unwrap().executions {
                let request = json!({"executionArn": execution.execution_arn, "maxResults": 1000});
                // Read raw: the SDK hides inputs and outputs when it prints an event.
                all += &self
                    .call_aws("states", "AWSStepFunctions.GetExecutionHistory", &request)
                    .to_string();
            }
        }
        all
    }
}
