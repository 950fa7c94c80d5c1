//! The sandbox: the real functions, template and state machines on an AWS emulator, beside a
//! simulated operator. Everything listens on loopback only.

mod background;
mod demo;
mod launcher;
mod listeners;
mod signals;
mod simulator;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use launcher::{Options, Sandbox};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a sandbox in the background, and return when it is ready
    Up,
    /// Stop it
    Down,
    /// Tell the story of an order and a refund, on a sandbox of its own
    Demo,
    /// Run a command beside a sandbox of its own, with its variables set
    Run {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// What `up` runs
    #[command(hide = true)]
    Serve,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Arguments { options, command } = Arguments::parse();
    let outcome = match command {
        Command::Up => background::up(&options).await,
        Command::Down => background::down().await,
        Command::Serve => {
            with_sandbox(
                &options,
                background::DIRECTORY.into(),
                options.port,
                background::serve,
            )
            .await
        }
        Command::Demo if options.is_strict() => {
            with_own_sandbox(&options, demo::strict::tell).await
        }
        Command::Demo => with_own_sandbox(&options, demo::tell).await,
        Command::Run { command } => {
            with_own_sandbox(&options, async |sandbox| run(sandbox, &command).await).await
        }
    };
    outcome.map_or_else(
        |error| {
            eprintln!("sandbox: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// On free ports and in a directory of its own, so that a sandbox that is up is not disturbed.
async fn with_own_sandbox(
    options: &Options,
    work: impl AsyncFnOnce(&Sandbox) -> Result<()>,
) -> Result<()> {
    let directory =
        PathBuf::from(background::DIRECTORY).join(format!("run-{}", std::process::id()));
    with_sandbox(options, directory.clone(), 0, work).await?;
    // After a failure the logs stay.
    Ok(std::fs::remove_dir_all(directory)?)
}

/// However the work ends, and on a signal too, nothing is left running.
async fn with_sandbox(
    options: &Options,
    directory: PathBuf,
    port: u16,
    work: impl AsyncFnOnce(&Sandbox) -> Result<()>,
) -> Result<()> {
    let interrupted = signals::interruption()?;
    let sandbox = Sandbox::start(options, directory, port).await?;
    let outcome = tokio::select! {
        outcome = async { sandbox.deploy(options).await?; work(&sandbox).await } => outcome,
        () = interrupted => Err(anyhow::anyhow!("stopped")),
    };
    sandbox.stop().await;
    outcome
}

async fn run(sandbox: &Sandbox, command: &[String]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no command")?;
    let status = sandbox
        .command(program)
        .args(arguments)
        .status()
        .await
        .with_context(|| format!("cannot run {program}"))?;
    anyhow::ensure!(
        status.success(),
        "{program} failed; the logs are in {}",
        sandbox.directory.display()
    );
    Ok(())
}
