//! `usher images`, against Docker's own registry.

mod logins;
mod migration;
mod platforms;

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Run, Scratch, USHER, items, pod};

/// `usher images`, with its home, and so its cache and Docker's configuration, in a scratch folder.
fn images(home: &Scratch) -> Command {
    let mut command = Command::new(USHER);
    command.env_clear().env("HOME", home.path("home")).arg("images");
    command
}

/// A container for each image.
fn containers(images: &[&str]) -> Value {
    let container = |(at, image)| json!({"name": format!("c{at}"), "image": image});
    images.iter().enumerate().map(container).collect()
}

/// What one run found about some images, and everything that it printed.
struct Found {
    json: Value,
    code: i32,
    printed: String,
}

impl Found {
    fn by(command: &mut Command, images: &[&str]) -> Found {
        let pod = pod("shop", "all", json!({"containers": containers(images)}));
        let output = command.args(["-f", "-", "-o", "json"]).feed(&pod.to_string());
        let printed = String::from_utf8([output.stdout.clone(), output.stderr].concat()).unwrap();
        let json = serde_json::from_slice(&output.stdout).expect(&printed);
        Found { json, code: output.status.code().unwrap(), printed }
    }

    /// An image's architectures, as `amd64 arm64`, or its error.
    fn of(&self, image: &str) -> Result<String, String> {
        let found = items(&self.json["images"]).find(|it| it["image"] == image).unwrap();
        let architectures =
            Vec::from_iter(items(&found["architectures"]).filter_map(Value::as_str));
        match found["error"].as_str() {
            Some(error) if architectures.is_empty() => Err(error.into()),
            Some(_) => panic!("an image with an error has architectures: {found}"),
            None => Ok(architectures.join(" ")),
        }
    }

    #[track_caller]
    fn fails(&self, image: &str, cause: &str) {
        let error = self.of(image).unwrap_err();
        assert!(error.contains(cause), "{image}: {error}");
        assert_eq!((self.code, &self.json["workloads"][0]["supported"]), (1, &json!(false)));
    }
}
