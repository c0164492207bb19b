//! `usher images`: which workloads have images for an architecture.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use etcetera::BaseStrategy;

use super::intake::{self, Purpose, namespace_of};
use super::options::parse_timeout;
use super::source::{Survey, fail_if_incomplete, progress};
use super::{CommandStatus, terminal};
use crate::files::{self, Document};
use crate::manifest::predict;
use crate::placement::PodSpec;
use crate::registry::{DockerConfig, InsecureRegistry, PlatformCache, RegistryClient};
use crate::render::gaps::unread;
use crate::render::images as render;
use crate::report::gaps::{self, GapEffect};
use crate::report::images::{
    ImagePolicy, ImageReport, ImageUser, ImageUses, Inspections, image_policy,
};
use crate::state::snapshot::Gap;

/// etcd stores objects of up to 1.5 MiB, and the API server adds fields of its own.
const MAX_POLICY_BYTES: usize = 1_400_000;

/// Ask registries which workloads can run on Arm nodes, and print a policy that sends them there
///
/// It reads a cluster, a snapshot or manifests, and logs in to the registries with your Docker
/// configuration and its credential helpers.
#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 1 if an image could not be read, or if there is no policy to print.

Examples:
  usher images
  usher images -o policy --require > arm.yaml
  helm template shop ./chart | usher images -f -
  usher images --snapshot cluster.json --arch amd64 -o json"
)]
pub struct ImagesArgs {
    /// Check the manifests in this file or folder instead of a cluster. May be repeated, and - is standard input
    #[arg(short = 'f', long, value_name = "PATH", conflicts_with = "snapshot")]
    filename: Vec<PathBuf>,

    /// A file or folder with the UsherLayouts of the custom resources among those manifests
    #[arg(short, long, value_name = "PATH", value_delimiter = ',', requires = "filename")]
    policies: Vec<PathBuf>,

    /// The architecture to look for, as the node label kubernetes.io/arch names it
    #[arg(long, value_name = "NAME", default_value = "arm64")]
    #[arg(value_parser = ["arm64", "amd64", "arm", "ppc64le", "riscv64", "s390x"])]
    arch: String,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: ImagesFormat,

    /// Make the policy select that architecture's nodes, where it would otherwise only prefer them
    #[arg(long)]
    require: bool,

    /// Reach this registry over plain HTTP. With no port, it stands for every port of the host. May be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',', help_heading = "Registries")]
    insecure_registry: Vec<InsecureRegistry>,

    /// How long to wait for each request to a registry, and for each credential helper
    #[arg(long, value_name = "DURATION", default_value = "20s", help_heading = "Registries")]
    #[arg(value_parser = parse_timeout)]
    timeout: Duration,

    /// Where to remember answers between runs [default: $XDG_CACHE_HOME/usher, or ~/.cache/usher]
    #[arg(long, env = "USHER_CACHE_DIR", value_name = "FOLDER", help_heading = "Registries")]
    cache_dir: Option<PathBuf>,

    #[command(flatten)]
    survey: Survey,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ImagesFormat {
    Table,
    Json,
    /// A ClusterUsherPolicy for the pods whose images were all verified
    Policy,
}

/// Runs the command.
pub fn run(args: ImagesArgs) -> Result<CommandStatus> {
    ensure!(
        !args.require || args.output == ImagesFormat::Policy,
        "--require changes the policy, so it needs -o policy"
    );
    let own_cache = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("usher"));
    let client = RegistryClient::new(
        args.insecure_registry.clone(),
        args.timeout,
        DockerConfig::load()?,
        PlatformCache::new(args.cache_dir.clone().or_else(own_cache)),
    )?;
    let (uses, errors) = match args.filename.is_empty() {
        true => args.read_cluster()?,
        false => (args.read_manifests()?, Vec::new()),
    };
    let inspections = inspect(&client, &uses)?;
    let report = uses.judge(&inspections, &args.arch);

    // The table gives each cause beside its image.
    if args.output != ImagesFormat::Table {
        render::warnings(&report).iter().map(terminal::safe).for_each(terminal::warn);
    }
    let is_printed = match args.output {
        ImagesFormat::Table => terminal::show(render::table(&report)).map(|()| true),
        ImagesFormat::Json => terminal::json(&render::json(&report)).map(|()| true),
        ImagesFormat::Policy => args.print_policy(&report),
    }?;
    fail_if_incomplete(&errors)?;
    Ok(CommandStatus::finding_if(!is_printed || report.unread().next().is_some()))
}

fn inspect<'i>(client: &RegistryClient, uses: &'i ImageUses) -> Result<Inspections<'i>> {
    let images = uses.images();
    let template = "{spinner} Asking the registries: {pos} of {len} images";
    let bar = progress(template, Some(images.len() as u64));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let inspections = runtime.block_on(client.inspect(images, &|| bar.inc(1)));
    // A DNS look-up that timed out may still be waiting.
    runtime.shutdown_background();
    drop(bar);
    if let Some(cause) = client.cache_error() {
        terminal::warn(format_args!(
            "{cause}, so the next run will fetch every manifest again; choose another folder with --cache-dir"
        ));
    }
    Ok(inspections)
}

impl ImagesArgs {
    /// Also gives the reasons why the result is incomplete.
    fn read_cluster(&self) -> Result<(ImageUses, Vec<String>)> {
        let (snapshot, namespace) =
            (self.survey.read_workloads()?.snapshot, self.survey.namespace());
        let mut errors = Vec::new();
        for ((gap, effect), resources) in gaps::relevant(&snapshot, namespace) {
            let missing = Vec::from_iter(resources.iter().map(ToString::to_string)).join(", ");
            let missing = unread(gap, missing);
            match (effect, gap) {
                (GapEffect::FreeRoom, Gap::OnlyIn(only)) if namespace == Some(only) => {}
                (GapEffect::FreeRoom, Gap::NotInFile) if !snapshot.controllers.is_empty() => {
                    terminal::warn(format_args!("{missing}, so injected sidecars are not checked"))
                }
                (GapEffect::FreeRoom, _) => errors.push(missing),
                (GapEffect::Templates, _) => terminal::warn(format_args!(
                    "{missing}, so those workloads are checked only if they have pods"
                )),
                _ => {}
            }
        }
        Ok((ImageUses::of_cluster(&snapshot, namespace), errors))
    }

    fn read_manifests(&self) -> Result<ImageUses> {
        let layouts = files::load_policies(&self.policies, &Default::default())?.layouts;
        let manifests = files::read_objects(&self.filename)?;
        let is_running =
            |it: &Document| it.text_at("/kind") == "Pod" && !it.text_at("/status/phase").is_empty();
        if manifests.iter().any(is_running) {
            terminal::warn(
                "these manifests hold a cluster's pods; give the file with --snapshot instead, so that their sidecars count for their workloads",
            );
        }
        let default = self.survey.namespace().unwrap_or("default");
        let mut uses = ImageUses::default();
        intake::each_workload(Purpose::Images, &manifests, &layouts, |manifest, contents| {
            let title = manifest.title();
            let (kind, name) = title.split_once('/').unwrap_or((&title, ""));
            let namespace = namespace_of(manifest).unwrap_or_else(|| default.into());
            let user = || ImageUser {
                namespace: (&namespace).into(),
                name: name.into(),
                kind: kind.into(),
            };
            if let Some(field) = contents.unmapped.first() {
                terminal::warn(terminal::safe(intake::unmapped(
                    manifest,
                    field,
                    "are not checked",
                )));
                uses.add(user(), &PodSpec::default());
            }
            contents.templates.iter().try_for_each(|template| {
                let predicted = intake::read_template(manifest, template, predict)?;
                uses.add(user(), &predicted.pod.spec);
                Ok(())
            })
        })?;
        Ok(uses)
    }

    /// Says whether there was a policy to print.
    fn print_policy(&self, report: &ImageReport) -> Result<bool> {
        let (arch, namespace) = (&self.arch, self.survey.namespace());
        let Some(policy) = image_policy(report, ImagePolicy { require: self.require, namespace })
        else {
            terminal::error(format_args!(
                "there is no policy to print, because no image was verified for linux/{arch}"
            ));
            return Ok(false);
        };
        ensure!(
            policy.to_string().len() <= MAX_POLICY_BYTES,
            "a policy of {} images is too large for Kubernetes to store; make one for each namespace with -n",
            report.verified().count()
        );
        let flags = [
            self.require.then(|| " --require".into()),
            (arch != "arm64").then(|| format!(" --arch {arch}")),
            namespace.map(|name| format!(" -n {name}")),
        ];
        let text = render::policy(&policy, arch, &String::from_iter(flags.into_iter().flatten()));
        terminal::plain(|out| out.write_all(text.as_bytes()))?;
        terminal::note(render::summary(report));
        Ok(true)
    }
}
