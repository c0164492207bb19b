//! The images that keep a policy's `allImages` from matching a pod.

use crate::placement::{Container, Pod};
use crate::policy::{Condition, Field, Policy, Subject, Truth};

/// The policy's `allImages` condition, if it has one.
pub(super) fn all_images(policy: &Policy) -> Option<&Condition> {
    policy.matcher.0.iter().find(|one| matches!(one, Condition::Globs(Field::AllImages, _)))
}

/// The pod's images that the policy's `allImages` does not list.
pub(super) fn unlisted_images<'a>(policy: &Policy, subject: &Subject<'a>) -> Vec<&'a str> {
    let Some(condition) = all_images(policy) else { return Vec::new() };
    let mut alone = Pod::default();
    let unlisted = subject.pod.spec.all_containers().filter(|container| {
        alone.spec.containers =
            vec![Container { image: container.image.clone(), ..Default::default() }];
        condition.holds(&Subject { pod: &alone, ..*subject }) == Truth::No
    });
    let mut images: Vec<_> = unlisted.map(|container| container.image.as_str()).collect();
    images.sort_unstable();
    images.dedup();
    images
}
