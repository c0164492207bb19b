//! What `usher images` finds: which workloads can run on an architecture, and what holds back the rest.

mod platform;
mod policy;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub use platform::{ImageContents, Platform, Platforms};
pub use policy::{ImagePolicy, image_policy};

use super::ClusterWorkload;
use crate::placement::karpenter::OS_LABEL;
use crate::placement::logic::{Budget, Rule, satisfiable};
use crate::placement::{Labels, PodSpec, Text};
use crate::state::Snapshot;

/// The operating system of a pod that does not ask for Windows.
pub const LINUX: &str = "linux";
const WINDOWS: &str = "windows";
/// The old names of the labels for the architecture and the operating system, which nodes still have,
/// each with a pattern for the values by which a pod makes a choice of its own.
const OLD_LABELS: [(&str, &str); 2] =
    [("beta.kubernetes.io/arch", "*"), ("beta.kubernetes.io/os", WINDOWS)];

/// An image's contents, or why they could not be read.
pub type Inspection = Result<ImageContents, String>;
/// The inspection of each image, by the name that pods give it.
pub type Inspections<'i> = BTreeMap<&'i str, Inspection>;

/// The images of some workloads.
#[derive(Debug, Default)]
pub struct ImageUses {
    /// Each image, with the operating system of the pods that use it.
    by_workload: BTreeMap<ImageUser, BTreeSet<(Text, &'static str)>>,
    /// Those of [`OLD_LABELS`] that some pod's node constraints name.
    old_labels: BTreeSet<(&'static str, &'static str)>,
}

/// A workload, by the fields that it is sorted by.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImageUser {
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// Its kind, as kubectl knows it.
    pub kind: Text,
}

impl ImageUses {
    /// The images of each workload's template and of its pods, which show the injected sidecars.
    pub fn of_cluster(snapshot: &Snapshot, namespace: Option<&str>) -> Self {
        let mut uses = Self::default();
        for workload in ClusterWorkload::all(snapshot, namespace, &[]) {
            let ClusterWorkload { namespace, kind, name, controller, pods } = workload;
            let mut specs = Vec::from_iter(pods.iter().map(|pod| &*pod.spec));
            specs.dedup_by(|a, b| std::ptr::eq(*a, *b));
            // Only the pods show a RuntimeClass's node selector, which may be what names Windows.
            specs.extend(controller.map(|controller| &controller.template.spec));
            let user =
                ImageUser { namespace: namespace.into(), name: name.into(), kind: kind.into() };
            let is_windows =
                controller.is_some() && specs.iter().any(|spec| os_of(spec) == WINDOWS);
            uses.insert(user, specs, is_windows.then_some(WINDOWS));
        }
        uses
    }

    /// Adds the images of a pod that a workload makes.
    pub fn add(&mut self, user: ImageUser, spec: &PodSpec) {
        self.insert(user, vec![spec], None);
    }

    fn insert(&mut self, user: ImageUser, specs: Vec<&PodSpec>, os: Option<&'static str>) {
        let images = self.by_workload.entry(user).or_default();
        for spec in specs {
            let is_named =
                |old: &(&str, &str)| spec.placement.constrained_keys().any(|key| key == old.0);
            self.old_labels.extend(OLD_LABELS.into_iter().filter(is_named));
            let os = os.unwrap_or_else(|| os_of(spec));
            images.extend(spec.all_containers().map(|container| (container.image.clone(), os)));
            // An operator chooses the image of a resource that names none.
            images.extend(spec.containers.is_empty().then(|| (Text::default(), os)));
        }
    }

    /// Every image that is named, once.
    pub fn images(&self) -> BTreeSet<&str> {
        let all = self.by_workload.values().flatten().map(|(image, _)| image.as_str());
        all.filter(|image| !image.is_empty()).collect()
    }

    /// Judges each workload by what the registries said about its images.
    pub fn judge<'a>(&'a self, inspections: &'a Inspections, arch: &'a str) -> ImageReport<'a> {
        let mut held_back = BTreeMap::<&str, usize>::new();
        let mut workloads = Vec::new();
        for (user, images) in &self.by_workload {
            let mut workload =
                WorkloadSupport { user, blockers: Vec::new(), support: Support::Yes };
            for (image, os) in images {
                let support = match inspections.get(image.as_str()) {
                    Some(Ok(contents)) if contents.architectures(os).contains(arch) => continue,
                    Some(Ok(_)) => Support::No,
                    _ => Support::Unknown,
                };
                workload.support = workload.support.max(support);
                workload.blockers.push(image);
            }
            workload.blockers.dedup();
            workload.blockers.iter().for_each(|image| *held_back.entry(image).or_default() += 1);
            workloads.push(workload);
        }
        let rank = |image: &&'a str| (Reverse(held_back.get(image).copied()), *image);
        workloads.iter_mut().for_each(|workload| workload.blockers.sort_by_key(rank));
        workloads.sort_by_key(|workload| workload.blockers.first().map(rank));
        let mut blockers = Vec::from_iter(held_back.iter().map(|(image, count)| (*image, *count)));
        blockers.sort_by_key(|(image, _)| rank(image));
        ImageReport { uses: self, arch, inspections, workloads, blockers }
    }
}

fn os_of(spec: &PodSpec) -> &'static str {
    let allows = |os: &str| {
        let node = Rule { selector: &Labels::from_iter([(OS_LABEL, os)]), terms: &[] };
        satisfiable(node, &[Rule::of(&spec.placement)], &Budget::default()) == Ok(true)
    };
    if spec.os == WINDOWS || (!allows(LINUX) && allows(WINDOWS)) { WINDOWS } else { LINUX }
}

/// Whether a workload can run on the architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    /// Every one of its images can.
    Yes,
    /// An image could not be read, and the others can.
    Unknown,
    /// An image was read, and cannot.
    No,
}

/// One workload's answer.
#[derive(Debug)]
pub struct WorkloadSupport<'a> {
    /// The workload.
    pub user: &'a ImageUser,
    /// Whether it can run on the architecture.
    pub support: Support,
    /// The images that hold it back, the most blocking first. An empty name stands for an image that
    /// its manifest does not name.
    pub blockers: Vec<&'a str>,
}

/// The answer for every workload.
#[derive(Debug)]
pub struct ImageReport<'a> {
    uses: &'a ImageUses,
    /// The architecture that was asked about.
    pub arch: &'a str,
    /// What the registries said.
    pub inspections: &'a Inspections<'a>,
    /// First those that can run, and then the others by their most blocking image.
    pub workloads: Vec<WorkloadSupport<'a>>,
    /// Each image that holds workloads back, with their number, the most blocking first.
    pub blockers: Vec<(&'a str, usize)>,
}

impl ImageReport<'_> {
    /// The images that were verified to run on Linux nodes of the architecture.
    pub fn verified(&self) -> impl Iterator<Item = (&str, &ImageContents)> {
        let read =
            self.inspections.iter().filter_map(|(image, it)| Some((*image, it.as_ref().ok()?)));
        read.filter(|(_, contents)| contents.architectures(LINUX).contains(self.arch))
    }

    /// The images that could not be read, each with the cause.
    pub fn unread(&self) -> impl Iterator<Item = (&str, &str)> {
        self.inspections
            .iter()
            .filter_map(|(image, it)| Some((*image, it.as_ref().err()?.as_str())))
    }
}
