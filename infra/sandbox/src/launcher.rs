//! Starting the emulator, deploying to it as an operator would, and stopping it.

use crate::listeners::{Port, forwarder};
use crate::simulator::{self, issuer};
use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

const STACK: &str = "atf";
const REST_STAGE: &str = "/live";
const CONFIG: &str = include_str!("../../config/sandbox.toml");
const SUPERVISED_CONFIG: &str = include_str!("../../config/supervised.toml");
const STRICT_CONFIG: &str = include_str!("../../config/strict.toml");
const SERVICENOW_CONFIG: &str = include_str!("../../config/servicenow.toml");
const PYTHON: &str = ".tools/emulator/bin/python";
const SCRIPTS: &str = "infra/sandbox/emulator";

#[derive(clap::Args)]
pub struct Options {
    /// The profile of the TMF APIs, or `strict` for a demanding telco that speaks v4
    #[arg(long, global = true, default_value = "v4")]
    #[arg(value_parser = ["v4", "v5", "servicenow", "strict"], ignore_case = true)]
    pub profile: String,
    /// For `up`: the first of four ports
    #[arg(long, global = true, default_value_t = 8470)]
    #[arg(value_parser = clap::value_parser!(u16).range(1024..65000))]
    pub port: u16,
    /// Deploy this built template with the real `sam deploy`
    #[arg(long, global = true)]
    sam: Option<PathBuf>,
    /// Do not enforce the template's IAM policies
    #[arg(long, global = true)]
    no_iam: bool,
    /// A further NAME=value for every function
    #[arg(long, global = true)]
    function_env: Vec<String>,
    /// A template parameter, as in ApiType=REST_REGIONAL
    #[arg(
        long,
        global = true,
        env = "ATF_SANDBOX_PARAMETER",
        value_name = "NAME=VALUE"
    )]
    parameter: Vec<String>,
    /// Leave a REST API's stage in its address, as without a custom domain
    #[arg(long, global = true)]
    stage_in_urls: bool,
}

impl Options {
    pub fn is_strict(&self) -> bool {
        self.profile.eq_ignore_ascii_case("strict")
    }

    /// The part of a path that callers give, and the part that a custom domain would add.
    fn stage(&self) -> (&'static str, &'static str) {
        let is_rest = self
            .parameter
            .iter()
            .any(|it| it.starts_with("ApiType=REST"));
        match (is_rest, self.stage_in_urls) {
            (false, _) => ("", ""),
            (true, true) => (REST_STAGE, ""),
            (true, false) => ("", REST_STAGE),
        }
    }
}

pub struct Sandbox {
    pub directory: PathBuf,
    pub agent_url: String,
    pub console_url: String,
    pub simulator_url: String,
    emulator_url: String,
    binaries: PathBuf,
    emulator: Child,
    apis: [(&'static str, Arc<OnceLock<String>>); 2],
}

impl Sandbox {
    pub async fn start(options: &Options, directory: PathBuf, first_port: u16) -> Result<Self> {
        let bind = |offset| {
            Port::bind(if first_port == 0 {
                0
            } else {
                first_port + offset
            })
        };
        let (agent, console, simulator, emulator) = (
            bind(0).await?,
            bind(1).await?,
            bind(2).await?,
            bind(3).await?,
        );
        let (given, added) = options.stage();
        let (agent_url, console_url) = (agent.url() + given, console.url() + given);
        let (simulator_url, emulator_url) = (simulator.url(), emulator.url());
        let (emulator_port, apis) = (
            emulator.number,
            ["agentApiId", "consoleApiId"].map(|name| (name, Arc::default())),
        );
        for (port, (_, api)) in [agent, console].into_iter().zip(&apis) {
            port.serve(forwarder(emulator_port, Arc::clone(api), added)?);
        }
        simulator.serve(simulator::router(
            &simulator_url,
            &console_url,
            options.is_strict(),
        )?);

        std::fs::create_dir_all(&directory)?;
        let directory = directory.canonicalize()?;
        let log = std::fs::File::create(directory.join("emulator.log"))?;
        emulator.hand_over().await?;
        let emulator = Command::new(PYTHON)
            .arg(format!("{SCRIPTS}/serve.py"))
            .args(["--port", &emulator_port.to_string()])
            .args([
                OsStr::new("--state-dir"),
                directory.join("emulator").as_os_str(),
            ])
            .args(options.no_iam.then_some("--no-iam"))
            .args(
                options
                    .function_env
                    .iter()
                    .flat_map(|variable| ["--env", variable]),
            )
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn()
            .context("the emulator is not installed; start the sandbox through make")?;
        let binaries = std::env::current_exe()?
            .parent()
            .context("no directory")?
            .to_owned();
        Ok(Self {
            directory,
            agent_url,
            console_url,
            simulator_url,
            emulator_url,
            binaries,
            emulator,
            apis,
        })
    }

    pub fn variables(&self) -> BTreeMap<&'static str, &str> {
        BTreeMap::from([
            ("ATF_URL", self.agent_url.as_str()),
            ("ATF_CONSOLE_URL", &self.console_url),
            ("ATF_SIM_URL", &self.simulator_url),
            ("ATF_STACK", STACK),
            ("AWS_ENDPOINT_URL", &self.emulator_url),
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
            ("SAM_CLI_TELEMETRY", "0"),
            ("no_proxy", "127.0.0.1,localhost"),
            ("NO_PROXY", "127.0.0.1,localhost"),
        ])
    }

    /// A command that can reach this sandbox, and none of the user's own AWS accounts.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars().filter(|(name, _)| {
            name.starts_with("AWS_") || name.ends_with("_TOKEN") && name.starts_with("ATF_")
        }) {
            command.env_remove(name);
        }
        command
            .envs(self.variables())
            .env("ATF_SANDBOX", &self.directory)
            .env("ATF_BINARIES", &self.binaries);
        command.kill_on_drop(true);
        command
    }

    pub async fn deploy(&self, options: &Options) -> Result<()> {
        eprintln!("Deploying the stack to the emulator…");
        let mut deploy = self.command(PYTHON);
        deploy.arg(format!("{SCRIPTS}/deploy.py")).args([
            "--endpoint",
            &self.emulator_url,
            "--stack",
            STACK,
        ]);
        match &options.sam {
            Some(template) => deploy.arg("--sam").arg(template),
            None => deploy.arg("--binaries").arg(&self.binaries),
        };
        deploy.args(options.parameter.iter().flat_map(|it| ["--parameter", it]));
        let ids: BTreeMap<String, String> =
            serde_json::from_slice(&finish(&mut deploy, "").await?)?;
        for (name, api) in &self.apis {
            api.get_or_init(|| ids.get(*name).cloned().unwrap_or_default());
        }

        let (profile, template) = match options.profile.to_lowercase().as_str() {
            "strict" => ("v4".into(), config_with(STRICT_CONFIG)),
            "servicenow" => ("servicenow".into(), config_with(SERVICENOW_CONFIG)),
            dialect => (dialect.to_owned(), CONFIG.into()),
        };
        let values = [
            ("profile", &profile),
            ("agent", &self.agent_url),
            ("console", &self.console_url),
            ("simulator", &self.simulator_url),
        ];
        let config = values.iter().fold(template, |text, (name, value)| {
            text.replace(&format!("{{{{{name}}}}}"), value)
        });
        let file = self.directory.join("atf.toml");
        std::fs::write(&file, &config)?;
        std::fs::write(
            self.directory.join("supervised.toml"),
            config + SUPERVISED_CONFIG,
        )?;
        let atf = || self.command(self.binaries.join("atf"));
        let secrets = issuer::CLIENTS.map(async |(name, client, _)| {
            finish(
                atf().args(["secret", "set", name]),
                &issuer::client_secret(client),
            )
            .await
        });
        futures::future::try_join_all(secrets).await?;
        finish(atf().args(["config", "apply"]).arg(file), "")
            .await
            .map(drop)
    }

    /// The emulator leads a process group, which holds every function that it started.
    pub async fn stop(mut self) {
        if let Some(group) = self.emulator.id().map(|id| Pid::from_raw(id as i32)) {
            killpg(group, Signal::SIGKILL).ok();
            tokio::time::timeout(Duration::from_secs(10), self.emulator.wait())
                .await
                .ok();
        }
        std::fs::remove_dir_all(self.directory.join("emulator")).ok();
        std::fs::remove_file(self.directory.join("env")).ok();
    }
}

/// The sandbox's file, with each of a profile's tables added to the one of its name.
fn config_with(additions: &str) -> String {
    let tables = additions.split("\n\n").skip(1);
    tables.fold(CONFIG.into(), |config, table| {
        let heading = table.lines().next().unwrap_or_default();
        config.replacen(heading, table.trim_end(), 1)
    })
}

/// Runs a command to its end, and gives its output.
async fn finish(command: &mut Command, input: &str) -> Result<Vec<u8>> {
    let program = command.as_std().get_program().display().to_string();
    let spawned = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.with_context(|| format!("cannot run {program}"))?;
    child
        .stdin
        .take()
        .context("no pipe")?
        .write_all(input.as_bytes())
        .await?;
    let output = child.wait_with_output().await?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
