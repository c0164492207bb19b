//! What holds for the program as a whole, whatever the command.

use std::process::{Command, Stdio};

use crate::support::{ROOT, USHER, folder_of, run, usher};

#[test]
fn an_unknown_flag_exits_2_with_nothing_on_standard_output() {
    let run = run(usher().arg("--frobnicate"));
    assert_eq!((run.code, run.stdout.as_str()), (2, ""));
    assert!(run.stderr.contains("--frobnicate"), "{run:?}");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(USHER);
    command.args(["completions", "bash"]).stdout(writer).stderr(Stdio::piped());
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn as_a_kubectl_plugin_its_usage_says_kubectl() {
    let folder = tempfile::tempdir().unwrap();
    let plugin = folder.path().join("kubectl-usher");
    std::os::unix::fs::symlink(USHER, &plugin).unwrap();
    let run = run(assert_cmd::Command::new(plugin).arg("--help"));
    assert!(run.stdout.contains("Usage: kubectl usher <COMMAND>"), "{run:?}");
}

#[test]
fn cargo_install_from_git_needs_no_package_name() {
    // cargo finds this in its way once it has chosen the package, and before it compiles anything.
    let folder = folder_of(&[("bin/usher", "")]);
    let repository = folder.path().join("repository.git");
    let commit = "-c user.name=test -c user.email=test@example.com commit --message test";
    for words in ["init", "add .", commit] {
        let mut git = assert_cmd::Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(ROOT);
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", ROOT);
        git.args(words.split(' ')).assert().success();
    }
    let mut cargo = assert_cmd::Command::new(env!("CARGO"));
    cargo.env("CARGO_HOME", folder.path()).current_dir(&folder);
    cargo.args(["install", "--root", ".", "--git", &format!("file://{}", repository.display())]);
    run(&mut cargo).stopped(101, &["binary `usher` already exists"]);
}
