//! The closed sets of words that describe a review. Metrics use them as label values.

/// Declares an enum with a word for each variant, and a list of them all.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// Every variant, in the order of its discriminant.
            pub const ALL: [Self; [$($word),+].len()] = [$(Self::$variant),+];

            /// Its word in metrics and logs.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }
    };
}

words! {
    /// Which of usher's two webhooks was called.
    Hook {
        /// `/mutate`, which places pods.
        Mutate = "mutate",
        /// `/validate`, which has the last word.
        Validate = "validate",
    }
}

words! {
    /// What a review is about.
    RequestKind {
        /// A new pod.
        PodCreate = "pod_create",
        /// An update of a pod.
        PodUpdate = "pod_update",
        /// A DaemonSet.
        DaemonSet = "daemonset",
        /// Any other built-in kind that has a pod template.
        Workload = "workload",
        /// One of usher's own policies.
        Policy = "policy",
        /// A namespace.
        Namespace = "namespace",
        /// Something that usher has no say in.
        Other = "other",
    }
}

words! {
    /// How a review was answered.
    ReviewOutcome {
        /// The request was allowed as it is.
        Allowed = "allowed",
        /// The request was allowed with a patch.
        Patched = "patched",
        /// The request was refused.
        Refused = "refused",
        /// usher could not decide, and refused.
        FailedClosed = "failed_closed",
        /// usher could not decide, and allowed the request with a warning.
        FailedOpen = "failed_open",
    }
}

words! {
    /// What one policy did to one request.
    PolicyEffect {
        /// It added to the pod.
        Changed = "changed",
        /// It took some of the pod's own requirements away.
        Overrode = "overrode",
        /// The pod already had all that it asks.
        Satisfied = "satisfied",
        /// It is a default, and gave way to the pod.
        Skipped = "skipped",
        /// It gave way to a policy of higher rank.
        Outranked = "outranked",
        /// It changed the pod to keep it off reserved nodes.
        KeptOff = "kept_off",
        /// It refused the pod.
        Refused = "refused",
        /// It is not enforced, and would change the pod.
        WouldChange = "would_change",
        /// It is not enforced, and would refuse the pod.
        WouldRefuse = "would_refuse",
    }
}
