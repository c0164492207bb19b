//! Recording, undoing and restoring a change to required node affinity.
//!
//! Its terms are alternatives, so usher does more than append. It adds requirements to a term,
//! copies a term once for each alternative of a policy, drops a term that no node could meet any
//! more, and under `Override` takes requirements away.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::entries::{EntryChange, FieldChange, insert_at, intern};
use crate::placement::logic::{Budget, Conjunction};
use crate::placement::wire::MAX_ENTRIES;
use crate::placement::{Labels, NodeSelectorTerm, Requirement};

/// What became of each of the author's terms.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct TermsChange {
    /// The author's terms, if there were any. Nothing is undone in a list that is theirs again.
    #[serde(skip_serializing_if = "Option::is_none")]
    original: Option<Digest>,
    /// How many terms usher left.
    length: usize,
    /// Each distinct change to one term. Most policies make the same change to every term.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edits: Vec<TermEdit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    runs: Vec<TermRun>,
    /// The terms that usher dropped, with their positions among the author's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dropped: Vec<(usize, NodeSelectorTerm)>,
    /// The first term as usher left it, if any were dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<Fingerprint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct TermEdit {
    #[serde(skip_serializing_if = "EntryChange::is_empty")]
    match_expressions: EntryChange<Requirement>,
    #[serde(skip_serializing_if = "EntryChange::is_empty")]
    match_fields: EntryChange<Requirement>,
}

/// Consecutive terms of the author's that were changed alike.
#[derive(Debug, Deserialize, Serialize)]
struct TermRun {
    /// The position of the first resulting term.
    at: usize,
    count: usize,
    /// One edit for each term that an author's term became. All but the first made a copy.
    edits: Vec<usize>,
    /// The resulting term, where it lost requirements and so may have nothing else to be known by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result: Option<Fingerprint>,
}

/// Recognises a term to which others may have appended: the lengths of its two lists, and a digest.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
struct Fingerprint(usize, usize, Digest);

impl Fingerprint {
    fn of(term: &NodeSelectorTerm) -> Self {
        let (expressions, fields) = (&term.match_expressions, &term.match_fields);
        Self(expressions.len(), fields.len(), Digest::of(&(expressions, fields)))
    }

    /// What has been appended to the term, if it is that term.
    fn appended(self, term: &NodeSelectorTerm) -> Option<NodeSelectorTerm> {
        let (expressions, more_expressions) = term.match_expressions.split_at_checked(self.0)?;
        let (fields, more_fields) = term.match_fields.split_at_checked(self.1)?;
        (Digest::of(&(expressions, fields)) == self.2).then(|| NodeSelectorTerm {
            match_fields: more_fields.into(),
            ..NodeSelectorTerm::of(more_expressions.iter().cloned())
        })
    }
}

impl TermEdit {
    fn between(own: &NodeSelectorTerm, new: &NodeSelectorTerm) -> Self {
        Self {
            match_expressions: EntryChange::between(
                &own.match_expressions,
                &new.match_expressions,
                false,
            ),
            match_fields: EntryChange::between(&own.match_fields, &new.match_fields, false),
        }
    }

    /// The size of the requirements that it took away.
    fn removed_values(&self) -> usize {
        let removed = self.match_expressions.removed().chain(self.match_fields.removed());
        removed.map(|requirement| 1 + requirement.values.len()).sum()
    }

    fn removes(&self) -> bool {
        self.removed_values() > 0
    }
}

/// One of the author's terms, and the terms that it became.
struct Descent<'a> {
    own: &'a NodeSelectorTerm,
    at: usize,
    results: Vec<&'a NodeSelectorTerm>,
}

type Dropped = Vec<(usize, NodeSelectorTerm)>;

/// Pairs each resulting term with the author's term that it came from. Any pairing undoes exactly.
/// The right one also keeps what others do to the terms in between.
fn descents<'a>(
    before: &'a [NodeSelectorTerm],
    after: &'a [NodeSelectorTerm],
    no_term: &'a NodeSelectorTerm,
) -> (Vec<Descent<'a>>, Dropped) {
    let (mut all, mut dropped) = (Vec::<Descent>::new(), Vec::new());
    let mut rest = before.iter().enumerate();
    // Once a search has failed, terms have lost requirements, and every later one would fail too.
    let mut search = true;
    for (at, new) in after.iter().enumerate() {
        let comes_from =
            |own: &NodeSelectorTerm| own == new || (!own.is_empty() && new.extends(own));
        let is_next = rest.clone().next().is_some_and(|(_, own)| comes_from(own));
        if !is_next
            && let Some(last) = all.last_mut()
            && (rest.len() == 0 || (last.own != new && comes_from(last.own)))
        {
            last.results.push(new);
            continue;
        }
        let skipped = search.then(|| rest.clone().position(|(_, own)| comes_from(own))).flatten();
        search = skipped.is_some();
        // An undo takes a term that it leaves empty for usher's own, so none comes from an empty one.
        let empty =
            || rest.clone().take_while(|(_, own)| own.is_empty() && !new.is_empty()).count();
        let skipped = skipped.unwrap_or_else(empty);
        dropped.extend(rest.by_ref().take(skipped).map(|(at, own)| (at, own.clone())));
        let own = rest.next().map_or(no_term, |(_, own)| own);
        all.push(Descent { own, at, results: vec![new] });
    }
    dropped.extend(rest.map(|(at, own)| (at, own.clone())));
    (all, dropped)
}

impl FieldChange<NodeSelectorTerm> for TermsChange {
    fn between(before: &[NodeSelectorTerm], after: &[NodeSelectorTerm], _: bool) -> Self {
        let no_term = NodeSelectorTerm::default();
        let (descents, dropped) = descents(before, after, &no_term);
        let (mut known, mut runs) = (HashMap::default(), Vec::<TermRun>::new());
        for Descent { own, at, results } in descents {
            if results == [own] {
                continue;
            }
            let mut result = None;
            let edit = |(copy, new): (usize, &&NodeSelectorTerm)| {
                let edit = TermEdit::between(own, new);
                if copy == 0 {
                    result = edit.removes().then(|| Fingerprint::of(new));
                }
                // A copy is dropped whole, and needs only additions by which it can be found.
                let is_findable = copy == 0 || (!edit.removes() && own != *new);
                intern(
                    &mut known,
                    if is_findable { edit } else { TermEdit::between(&no_term, new) },
                )
            };
            let edits: Vec<usize> = results.iter().enumerate().map(edit).collect();
            match runs.last_mut() {
                Some(run)
                    if result.is_none()
                        && run.edits == edits
                        && run.at + run.count * edits.len() == at =>
                {
                    run.count += 1;
                }
                _ => runs.push(TermRun { at, count: 1, edits, result }),
            }
        }
        let mut edits: Vec<_> = known.into_iter().collect();
        edits.sort_unstable_by_key(|(_, position)| *position);
        Self {
            original: (!before.is_empty()).then(|| Digest::of(before)),
            length: after.len(),
            edits: edits.into_iter().map(|(edit, _)| edit).collect(),
            runs,
            first: after.first().filter(|_| !dropped.is_empty()).map(Fingerprint::of),
            dropped,
        }
    }

    fn undo(
        &self,
        current: &[NodeSelectorTerm],
        owned: &[NodeSelectorTerm],
        put_back: bool,
    ) -> Option<Vec<NodeSelectorTerm>> {
        if self.original == Some(Digest::of(current)) || !self.is_plausible() {
            return None;
        }
        let (left, found_any) = self.undo_edits(current, owned, put_back);
        let others = self.added_by_others(current).or(found_any.then(NodeSelectorTerm::default));
        let undone = match others.filter(|_| put_back && !self.dropped.is_empty()) {
            // With no term left, one that has appeared since was meant to narrow the pod.
            Some(others) if self.length == 0 => self.with_dropped(Vec::new(), &others)?,
            Some(others) => self.with_dropped(left, &others)?,
            None => left,
        };
        Some(undone).filter(|undone| undone != current)
    }

    fn restore(
        stored: &[NodeSelectorTerm],
        authored: Option<&[NodeSelectorTerm]>,
        update: &[NodeSelectorTerm],
        _: bool,
    ) -> Vec<NodeSelectorTerm> {
        let is_wider = || !stored.is_empty() && allows_all_of(update, stored);
        if authored == Some(update) || is_wider() { stored } else { update }.into()
    }
}

impl TermsChange {
    /// Whether undoing it takes no more than a real one could. A forged record might put thousands
    /// of requirements back into each of thousands of terms.
    fn is_plausible(&self) -> bool {
        let put_back = |run: &TermRun| {
            let edits = run.edits.iter().filter_map(|edit| self.edits.get(*edit));
            run.count.saturating_mul(edits.map(TermEdit::removed_values).sum())
        };
        let put_back = self.runs.iter().map(put_back).fold(0, usize::saturating_add);
        self.length <= MAX_ENTRIES && put_back <= MAX_ENTRIES
    }

    /// The terms without usher's edits and copies, and whether any of those were found.
    fn undo_edits(
        &self,
        current: &[NodeSelectorTerm],
        owned: &[NodeSelectorTerm],
        put_back: bool,
    ) -> (Vec<NodeSelectorTerm>, bool) {
        let owned: HashSet<&NodeSelectorTerm> = owned.iter().collect();
        let undoers: Vec<_> = (self.edits.iter())
            .map(|edit| (edit.match_expressions.undoer(), edit.match_fields.undoer()))
            .collect();
        // The term without an edit, and how much of the edit it had.
        let undo = |term: &NodeSelectorTerm, edit: usize, run: &TermRun| {
            let undoers = undoers.get(edit)?;
            let (expressions, taken) = undoers.0.undo(&term.match_expressions, &[], put_back);
            let (fields, taken_fields) = undoers.1.undo(&term.match_fields, &[], put_back);
            let is_result = run.result.is_some_and(|result| result.appended(term).is_some());
            let evidence = taken + taken_fields + usize::from(is_result);
            let unknown = term.unknown.clone();
            let term =
                NodeSelectorTerm { match_expressions: expressions, match_fields: fields, unknown };
            (evidence > 0).then_some((evidence, term))
        };

        // By position: the term that takes its place, or `None` where it goes.
        let mut undone = HashMap::<usize, Option<NodeSelectorTerm>>::default();
        let mut at = 0;
        for run in self.runs.iter().filter(|run| !run.edits.is_empty()) {
            // Positions only rise, so that a forged record cannot have a term tried over and over.
            at = at.max(run.at);
            for _ in 0..run.count.min(self.length.saturating_sub(at)) {
                let mut is_kept = false;
                for &edit in run.edits.iter().take(self.length.saturating_sub(at)) {
                    let candidates = self.positions_now(at, current).rev().filter_map(|now| {
                        let is_free =
                            |term: &_| !undone.contains_key(&now) && !owned.contains(term);
                        Some((now, undo(current.get(now).filter(is_free)?, edit, run)?))
                    });
                    at += 1;
                    match candidates.max_by_key(|(_, (evidence, _))| *evidence) {
                        Some((now, (_, term))) => {
                            undone.insert(now, Some(term).filter(|t| !is_kept && !t.is_empty()));
                            is_kept = true;
                        }
                        None => is_kept |= self.edits.get(edit) == Some(&TermEdit::default()),
                    }
                }
            }
        }
        let found_any = !undone.is_empty();
        let left = (current.iter().enumerate())
            .filter_map(|(at, term)| undone.remove(&at).unwrap_or_else(|| Some(term.clone())));
        (left.collect(), found_any)
    }

    /// Where a term may be now: where usher left it, or moved by terms added or removed before it.
    fn positions_now(
        &self,
        at: usize,
        current: &[NodeSelectorTerm],
    ) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let moved = (at + current.len()).checked_sub(self.length).filter(|moved| *moved != at);
        [Some(at), moved].into_iter().flatten()
    }

    /// The requirements that others have since added to every term, and so would have added to the
    /// dropped ones. `None` if the list cannot be recognised as the one that usher left.
    fn added_by_others(&self, current: &[NodeSelectorTerm]) -> Option<NodeSelectorTerm> {
        let Some(first) = self.first else {
            return match current {
                [] if self.length == 0 => Some(NodeSelectorTerm::default()),
                [only] if self.length == 0 => Some(only.clone()),
                _ => None,
            };
        };
        let mut others =
            self.positions_now(0, current).find_map(|now| first.appended(current.get(now)?))?;
        for term in current {
            for (shared, own) in [
                (&mut others.match_expressions, &term.match_expressions),
                (&mut others.match_fields, &term.match_fields),
            ] {
                let own: HashSet<&Requirement> = own.iter().collect();
                shared.retain(|requirement| own.contains(requirement));
            }
        }
        Some(others)
    }

    /// `None` if the result would be far larger than any real pod.
    fn with_dropped(
        &self,
        left: Vec<NodeSelectorTerm>,
        others: &NodeSelectorTerm,
    ) -> Option<Vec<NodeSelectorTerm>> {
        let requirements = others.match_expressions.iter().chain(&others.match_fields);
        let size: usize = requirements.map(|requirement| 1 + requirement.values.len()).sum();
        if self.dropped.len().saturating_mul(size) > MAX_ENTRIES {
            return None;
        }
        let narrowed = self.dropped.iter().cloned().map(|(at, mut term)| {
            if !term.is_empty() {
                term.and(others);
            }
            (at, term)
        });
        Some(insert_at(left, narrowed))
    }
}

/// Whether every node that the `narrow` terms allow, the `wide` ones allow too.
fn allows_all_of(wide: &[NodeSelectorTerm], narrow: &[NodeSelectorTerm]) -> bool {
    let (budget, no_selector) = (Budget::default(), Labels::new());
    wide.is_empty()
        || narrow.iter().all(|term| match Conjunction::new(&no_selector, Some(term), &budget) {
            Ok(Some(term)) => wide.iter().any(|wider| {
                budget.spend(8).is_ok() && !wider.is_empty() && term.implies(wider) == Ok(true)
            }),
            impossible => impossible.is_ok(),
        })
}
