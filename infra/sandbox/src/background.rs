//! `up` and `down`. The running sandbox holds a lock on its pid file, so a stale file is harmless
//! and no other process is ever signalled.

use crate::launcher::{Options, Sandbox};
use crate::signals;
use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const DIRECTORY: &str = ".sandbox";
const POLL: Duration = Duration::from_millis(100);

fn path(name: &str) -> PathBuf {
    Path::new(DIRECTORY).join(name)
}

fn running() -> Option<Pid> {
    File::open(path("pid")).ok()?.try_lock_shared().err()?;
    fs::read_to_string(path("pid"))
        .ok()?
        .parse()
        .ok()
        .map(Pid::from_raw)
}

pub async fn serve(sandbox: &Sandbox) -> Result<()> {
    let mut pid = File::create(path("pid"))?;
    pid.lock()?;
    write!(pid, "{}", std::process::id())?;
    // The lock must last until the process has stopped everything and gone.
    std::mem::forget(pid);
    let lines: String = sandbox
        .variables()
        .iter()
        .map(|(name, value)| format!("{name}={value}\n"))
        .collect();
    fs::write(path("env.new"), lines)?;
    fs::rename(path("env.new"), path("env"))?;
    std::future::pending().await
}

pub async fn up(options: &Options) -> Result<()> {
    let interrupted = signals::interruption()?;
    if running().is_some() {
        eprintln!("Replacing the sandbox that is up…");
        down().await?;
    }
    fs::create_dir_all(DIRECTORY)?;
    fs::remove_file(path("env")).ok();
    eprintln!("Starting the sandbox…");
    let log = File::create(path("sandbox.log"))?;
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command.args(
        std::env::args()
            .skip(1)
            .map(|word| if word == "up" { "serve".into() } else { word }),
    );
    let mut server = command
        .stdin(std::process::Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .process_group(0)
        .spawn()?;

    let id = Pid::from_raw(server.id() as i32);
    let ready = async {
        while !path("env").exists() {
            if server.try_wait()?.is_some() {
                let log = fs::read_to_string(path("sandbox.log"))?;
                bail!(
                    "{}",
                    log.rsplit("sandbox: ").next().unwrap_or_default().trim()
                );
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    };
    tokio::select! {
        ready = ready => ready?,
        () = interrupted => {
            kill(id, Signal::SIGTERM)?;
            server.wait()?;
            bail!("stopped");
        }
    }
    println!(
        "The sandbox is up, with the {} profile. `make down` stops it.\n",
        options.profile
    );
    println!("{}", how_to_explore(options.port)?);
    Ok(())
}

pub async fn down() -> Result<()> {
    let Some(pid) = running() else {
        println!("No sandbox is up.");
        return Ok(());
    };
    kill(pid, Signal::SIGTERM).context("cannot stop the sandbox")?;
    while running().is_some() {
        tokio::time::sleep(POLL).await;
    }
    println!("The sandbox is down.");
    Ok(())
}

pub fn how_to_explore(port: u16) -> Result<String> {
    let (exe, here) = (std::env::current_exe()?, std::env::current_dir()?);
    let atf = exe
        .strip_prefix(&here)
        .unwrap_or(&exe)
        .with_file_name("atf");
    let (atf, console) = (atf.display(), port + 1);
    Ok(format!(
        r#"  Console   http://127.0.0.1:{console}   (its sign-in page lists who you can be)
  Tokens    set -a; . .sandbox/env; set +a; eval "$({atf} token)"
  curl      curl -s $ATF_URL/tools/get_customer_products -d '{{}}' \
              -H "Authorization: Bearer $ATF_AGENT_TOKEN" -H "X-User-Context: $ATF_USER_CONTEXT"
  MCP       {{"mcpServers": {{"atf": {{"type": "http", "url": "http://127.0.0.1:{port}/mcp",
              "headers": {{"Authorization": "Bearer ${{ATF_DELEGATED_TOKEN}}"}}}}}}}}"#
    ))
}
