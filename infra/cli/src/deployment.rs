//! Finding a deployed stack's resources through its outputs.

use anyhow::{Context, Result, anyhow};
use atf_domain::text::fold;
use atf_platform::aws::AwsHttp;
use atf_platform::secrets::Secret;
use atf_platform::store::{Key, Scan};
use atf_platform::{Platform, Table, crypto::random_id};
use aws_config::{Region, SdkConfig};
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use futures::TryStreamExt;
use std::collections::{BTreeSet, HashMap};
use std::pin::pin;
use strum::IntoEnumIterator;

pub const REQUEST_TABLES: [Table; 2] = [Table::Drafts, Table::Tasks];

#[derive(clap::Args)]
pub struct Target {
    /// The CloudFormation stack
    #[arg(long, global = true, env = "ATF_STACK", default_value = "atf")]
    stack: String,
    /// The AWS profile
    #[arg(long, global = true)]
    profile: Option<String>,
    /// The AWS Region
    #[arg(long, global = true)]
    region: Option<String>,
}

pub struct Stack {
    pub sdk: SdkConfig,
    pub platform: &'static Platform,
    /// By their folded names.
    outputs: HashMap<String, String>,
    pub parameters: HashMap<String, String>,
    /// The correlation id of this command's audit records.
    pub run_id: String,
}

impl Target {
    /// Without the admission table, a command can neither touch a quota nor trip a breaker.
    pub async fn open(&self) -> Result<Stack> {
        self.open_with([Table::Control, Table::Drafts, Table::Tasks])
            .await
    }

    pub async fn open_every_table(&self) -> Result<Stack> {
        self.open_with(Table::iter()).await
    }

    async fn open_with(&self, tables: impl IntoIterator<Item = Table>) -> Result<Stack> {
        let http = AwsHttp::for_command().map_err(anyhow::Error::from_boxed)?;
        let mut loader = aws_config::from_env().http_client(http);
        if let Some(profile) = &self.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = &self.region {
            loader = loader.region(Region::new(region.clone()));
        }
        let (sdk, name) = (loader.load().await, &self.stack);
        sdk.region()
            .context("no AWS Region is set; give --region")?;
        let described = aws_sdk_cloudformation::Client::new(&sdk)
            .describe_stacks()
            .stack_name(name)
            .send()
            .await;
        let described = described.map_err(|error| match error.message() {
            Some(message) => anyhow!("{message}; check --stack, --profile and --region"),
            None => anyhow!(error).context("cannot reach CloudFormation"),
        })?;
        let stack = described
            .stacks()
            .first()
            .with_context(|| format!("there is no stack {name}"))?;
        let outputs = stack
            .outputs()
            .iter()
            .filter_map(|o| Some((fold(o.output_key()?), o.output_value()?.to_owned())));
        let outputs: HashMap<_, _> = outputs.collect();
        let parameters = stack.parameters().iter();
        let parameters = parameters.filter_map(|p| {
            Some((
                p.parameter_key()?.to_owned(),
                p.parameter_value()?.to_owned(),
            ))
        });

        let tables = tables
            .into_iter()
            .map(|t| (t.variable(), format!("{t}TableName")));
        let secrets =
            Secret::iter().map(|secret| (secret.variable(), format!("{secret}SecretArn")));
        let topic = ("ATF_EVENTS_TOPIC".into(), "EventsTopicArn".into());
        let wired = tables.chain(secrets).chain([topic]);
        let wired = wired.filter_map(|(variable, output)| {
            Some((variable, outputs.get(&fold(&output))?.clone()))
        });
        let platform = Platform::new(
            sdk.clone(),
            wired.chain([("ATF_STACK".into(), name.clone())]).collect(),
        );
        Ok(Stack {
            sdk,
            platform,
            outputs,
            parameters: parameters.collect(),
            run_id: random_id(),
        })
    }
}

impl Stack {
    pub fn output(&self, name: &str) -> Result<&str> {
        let value = self.outputs.get(&fold(name)).map(String::as_str);
        value.with_context(|| {
            format!(
                "the stack {} has no output {name}; is it a facade?",
                self.platform.stack()
            )
        })
    }

    /// By a scan and not an index, so that none is missed, even one whose record was deleted.
    pub async fn every_request(&self) -> Result<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        for table in REQUEST_TABLES {
            let mut keys = pin!(self.platform.table(table)?.scan(Scan::All));
            while let Some(Key { partition: id, .. }) = keys.try_next().await? {
                let is_request = atf_proposals::kinds().any(|it| id.starts_with(it.kind.prefix));
                ids.extend(is_request.then_some(id));
            }
        }
        Ok(ids)
    }

    /// The AWS identity that is running this command.
    pub async fn operator(&self) -> Result<String> {
        let identity = aws_sdk_sts::Client::new(&self.sdk)
            .get_caller_identity()
            .send()
            .await?;
        identity.arn.context("AWS names no caller")
    }
}
