//! Reservations: which nodes are set aside, and for whom.

use std::fmt;

use super::error::{At, FieldErrors, Quoted};
use super::spec::ReserveSpec;
use super::substitute::SubstitutedKeys;
use super::{Matcher, Subject, substitute, validate};
use crate::placement::{Effect, Labels, Taint, Text, Toleration};

/// A policy's checked `spec.reserve`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reserve {
    pub nodes: Reserved,
    pub also_allow: Box<[Matcher]>,
    /// The namespace labels that its substitutions read.
    pub substituted_labels: Box<[Text]>,
    /// The namespace annotations that its substitutions read.
    pub substituted_annotations: Box<[Text]>,
}

/// The marks of reserved nodes. Policies that write the same ones share a pool.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reserved {
    pub label: Option<LabelOrTaint>,
    pub taint: Option<(LabelOrTaint, Effect)>,
}

/// A label, or a taint without its effect.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LabelOrTaint {
    pub key: Text,
    pub value: ReservedValue,
}

/// The values of a label's or a taint's key that are reserved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReservedValue {
    Any,
    Exactly(Text),
    /// Any value, where this template gives a namespace its own.
    PerNamespace(Text),
}

/// Which of a pool's two marks a node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    /// Every mark that the pool names.
    All,
    /// The label, although the pool names a taint too.
    LabelAlone,
    /// The taint, although the pool names a label too.
    TaintAlone,
}

/// How much of a pool a pod may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    None,
    /// The nodes with its namespace's own values.
    Own {
        label: Text,
        taint: Text,
    },
    All,
}

impl Access {
    fn own_label(&self) -> Option<&str> {
        if let Self::Own { label, .. } = self { Some(label) } else { None }
    }

    fn own_taint(&self) -> Option<&str> {
        if let Self::Own { taint, .. } = self { Some(taint) } else { None }
    }
}

impl LabelOrTaint {
    /// Whether a node with this value is reserved against a pod whose own value, if any, is `own`.
    fn bars(&self, value: &str, own: Option<&str>) -> bool {
        match &self.value {
            ReservedValue::Exactly(reserved) => reserved == value,
            ReservedValue::Any | ReservedValue::PerNamespace(_) => own != Some(value),
        }
    }

    fn own_value(&self, subject: &Subject) -> Option<Text> {
        if let ReservedValue::PerNamespace(template) = &self.value {
            Some(substitute::fill(template, subject))
        } else {
            None
        }
    }

    /// Whether each namespace has a value of its own.
    pub fn is_per_namespace(&self) -> bool {
        matches!(self.value, ReservedValue::PerNamespace(_))
    }

    fn parse(text: &str, keys: &mut SubstitutedKeys, at: &At, errors: &mut FieldErrors) -> Self {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        if key.contains(':') {
            errors.add(at, format_args!("{} must be written as key=value", Quoted(text)));
        } else {
            validate::key(key, at, errors);
        }
        match substitute::sample(value, keys) {
            Ok(sample) => validate::value(&sample, at, errors),
            Err(cause) => errors.add(at, cause),
        }
        let value = match value {
            "" => ReservedValue::Any,
            _ if substitute::is_template(value) => ReservedValue::PerNamespace(value.into()),
            _ => ReservedValue::Exactly(value.into()),
        };
        Self { key: key.into(), value }
    }
}

impl Reserved {
    /// What a pod that the policy matches may use, or why its namespace gives no valid value.
    pub fn access_of_matched(&self, subject: &Subject) -> Result<Access, super::FieldError> {
        let label = self.label.as_ref().and_then(|mark| mark.own_value(subject));
        let taint = self.taint.as_ref().and_then(|(mark, _)| mark.own_value(subject));
        if label.is_none() && taint.is_none() {
            return Ok(Access::All);
        }
        let (label, taint) = (label.unwrap_or_default(), taint.unwrap_or_default());
        let mut errors = FieldErrors::default();
        for (field, value) in [("label", &label), ("taint", &taint)] {
            validate::value(value, &At::Top.key("spec").key("reserve").key(field), &mut errors);
        }
        errors.0.into_iter().next().map_or(Ok(Access::Own { label, taint }), Err)
    }

    /// Whether a node has the label or the taint, with a value that the pod has no access to.
    pub fn bars(&self, labels: &Labels, taints: &[Taint], access: &Access) -> bool {
        *access != Access::All
            && (self.is_label_among(labels, access) || self.is_taint_among(taints, access))
    }

    /// Whether a node is barred by its taint, and would pass a requirement on the label.
    pub fn bars_by_taint_alone(&self, labels: &Labels, taints: &[Taint], access: &Access) -> bool {
        self.bars(labels, taints, access) && !self.is_label_among(labels, access)
    }

    /// Whether a node's label gives it to one namespace, and its taint to another.
    pub fn is_disputed(&self, labels: &Labels, taints: &[Taint]) -> bool {
        let (Some(label), Some((taint, _))) = (&self.label, &self.taint) else { return false };
        let by_label = |value: &Text| Access::Own { label: value.clone(), taint: value.clone() };
        label.is_per_namespace()
            && label.value == taint.value
            && labels.get(&label.key).is_some_and(|it| self.is_taint_among(taints, &by_label(it)))
    }

    /// Which of the marks a node has, if it has any.
    pub fn marks_on(&self, labels: &Labels, taints: &[Taint]) -> Option<Marks> {
        let any = &Access::None;
        match (self.is_label_among(labels, any), self.is_taint_among(taints, any)) {
            (false, false) => None,
            (true, false) if self.taint.is_some() => Some(Marks::LabelAlone),
            (false, true) if self.label.is_some() => Some(Marks::TaintAlone),
            _ => Some(Marks::All),
        }
    }

    fn is_label_among(&self, labels: &Labels, access: &Access) -> bool {
        self.label.as_ref().is_some_and(|mark| {
            labels.get(&mark.key).is_some_and(|value| mark.bars(value, access.own_label()))
        })
    }

    fn is_taint_among(&self, taints: &[Taint], access: &Access) -> bool {
        self.taint.as_ref().is_some_and(|(mark, effect)| {
            let mut same = taints.iter().filter(|it| it.key == mark.key && it.effect == *effect);
            same.any(|taint| mark.bars(&taint.value, access.own_taint()))
        })
    }

    /// Whether a toleration gets a pod past the taint, onto nodes that it has no access to.
    /// An operator that usher does not know is taken to tolerate every value.
    pub fn is_opened_by(&self, toleration: &Toleration, access: &Access) -> bool {
        self.taint.as_ref().is_some_and(|(mark, effect)| {
            toleration.concerns(&mark.key, effect)
                && toleration.only_value().is_none_or(|value| mark.bars(value, access.own_taint()))
        })
    }

    /// The taint as kubectl writes it.
    pub fn taint_text(&self) -> Option<String> {
        self.taint.as_ref().map(|(mark, effect)| format!("{mark}:{effect}"))
    }
}

impl Reserve {
    /// What it reads of the namespace is added to `all_keys`.
    pub(super) fn compile(
        spec: ReserveSpec,
        all_keys: &mut SubstitutedKeys,
        at: &At,
        errors: &mut FieldErrors,
    ) -> Self {
        let mut keys = SubstitutedKeys::default();
        let label =
            spec.label.map(|text| LabelOrTaint::parse(&text, &mut keys, &at.key("label"), errors));
        let taint = spec.taint.map(|text| {
            let at = at.key("taint");
            let (mark, effect) = text.rsplit_once(':').unwrap_or((&text, ""));
            let effect = Effect::from(effect);
            match effect {
                Effect::NoSchedule | Effect::NoExecute => {}
                Effect::PreferNoSchedule => errors
                    .add(&at, "PreferNoSchedule keeps no pod out; use NoSchedule or NoExecute"),
                _ => errors.add(
                    &at,
                    format_args!("{} must end in :NoSchedule or :NoExecute", Quoted(&text)),
                ),
            }
            (LabelOrTaint::parse(mark, &mut keys, &at, errors), effect)
        });
        match (&label, &taint) {
            (None, None) => errors.add(at, "needs a label, a taint or both"),
            (Some(label), Some((taint, _)))
                if label.is_per_namespace() != taint.is_per_namespace() =>
            {
                errors.add(at, "must have a substitution in both label and taint, or in neither");
            }
            _ => {}
        }
        let also_allow = Matcher::compile_list(spec.also_allow, &at.key("alsoAllow"), errors);
        all_keys.labels.extend(keys.labels.iter().cloned());
        all_keys.annotations.extend(keys.annotations.iter().cloned());
        Self {
            nodes: Reserved { label, taint },
            also_allow,
            substituted_labels: keys.labels.into_iter().collect(),
            substituted_annotations: keys.annotations.into_iter().collect(),
        }
    }
}

/// As kubectl writes it. A mark that covers every value is its key alone.
impl fmt::Display for LabelOrTaint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.value {
            ReservedValue::Exactly(value) => write!(f, "{}={value}", self.key),
            ReservedValue::Any | ReservedValue::PerNamespace(_) => f.write_str(&self.key),
        }
    }
}

/// As "labelled sas=uat", or "tainted gpu:NoSchedule" where there is no label.
impl fmt::Display for Reserved {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.label {
            Some(label) => write!(f, "labelled {label}"),
            None => write!(f, "tainted {}", self.taint_text().unwrap_or_default()),
        }
    }
}
