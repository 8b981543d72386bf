//! Majority voting, exact over all k-subsets.
//!
//! Counting subsets would overflow. Instead each sample is drawn with chance k / n, which makes the answers' counts
//! independent binomials, and the result is conditioned on exactly k being drawn.

use std::collections::BTreeMap;
use std::iter;

use serde::{Deserialize, Serialize};

use super::distribution::Distribution;
use crate::error::{Error, Result};
use crate::limits;

/// How often one distinct answer was given.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Answer {
    pub votes: i64,
    /// The votes whose sample passed.
    pub passes: i64,
}

/// The answers that have one number of votes. They win equally often, so they are worked out together.
struct Peers {
    answers: usize,
    /// The sum of their pass rates.
    pass_rates: f64,
    /// How many of one answer's votes are drawn.
    drawn: Distribution,
}

/// The chance that the commonest answer among k samples is correct. Ties split evenly. `abstained` samples gave none.
pub fn majority_at_k(answers: &[Answer], abstained: i64, k: i64) -> Result<Option<f64>> {
    let n = abstained + answers.iter().map(|answer| answer.votes).sum::<i64>();
    if n < k {
        return Ok(None);
    }
    let chance = k as f64 / n as f64;
    let k = k as usize;
    let by_votes = group_by_votes(answers, chance);

    // Add up, for each correct answer and each number of its votes that may be drawn, the chance that it wins.
    let mut total = 0.0;
    let mut work = Work::default();
    for (&own_votes, own) in by_votes.iter().filter(|(_, peers)| peers.pass_rates > 0.0) {
        for (lead, weight) in own.drawn.likely_counts().filter(|(lead, _)| (1..=k).contains(lead)) {
            // An answer with fewer votes than the lead can only fill places in the draw.
            let mut rivals = Vec::new();
            let mut harmless = abstained;
            for (&votes, peers) in &by_votes {
                let others = peers.answers - usize::from(votes == own_votes);
                if votes < lead as i64 {
                    harmless += votes * others as i64;
                } else {
                    rivals.extend(iter::repeat_n(&peers.drawn, others));
                }
            }
            let harmless = Distribution::binomial(harmless, chance);
            total += own.pass_rates * weight * holds_lead(lead, k - lead, &rivals, &harmless, &mut work)?;
        }
    }
    Ok(Some((total / Distribution::binomial(n, chance).exactly(k)).min(1.0)))
}

fn group_by_votes(answers: &[Answer], chance: f64) -> BTreeMap<i64, Peers> {
    let mut by_votes = BTreeMap::new();
    for &Answer { votes, passes } in answers {
        let new = || Peers { answers: 0, pass_rates: 0.0, drawn: Distribution::binomial(votes, chance) };
        let peers = by_votes.entry(votes).or_insert_with(new);
        peers.answers += 1;
        peers.pass_rates += passes as f64 / votes as f64;
    }
    by_votes
}

/// The chance that the others fill exactly `room` places and none beats `lead`, shared among those that tie.
fn holds_lead(
    lead: usize,
    room: usize,
    rivals: &[&Distribution],
    harmless: &Distribution,
    work: &mut Work,
) -> Result<f64> {
    // table[used * width + ties] is the chance that the rivals so far use that many places, and that many tie.
    let width = (room / lead).min(rivals.len()) + 1;
    let cells = (room + 1) * width;
    // A table that would fill the memory is charged so dearly that it is refused.
    work.spend(if cells > 1 << 24 { cells.saturating_mul(cells) } else { cells })?;
    let mut table = vec![0.0; cells];
    table[0] = 1.0;

    for rival in rivals {
        let counts: Vec<(usize, f64)> = rival.likely_counts().take_while(|&(count, _)| count <= lead).collect();
        let mut next = vec![0.0; cells];
        let mut steps = cells;
        for (cell, &so_far) in table.iter().enumerate().filter(|(_, so_far)| **so_far > 1e-30) {
            steps += counts.len();
            for &(count, chance) in counts.iter().take_while(|&&(count, _)| cell / width + count <= room) {
                next[cell + count * width + usize::from(count == lead)] += so_far * chance;
            }
        }
        work.spend(steps)?;
        table = next;
    }

    let share = |(cell, chance): (usize, &f64)| {
        let used = cell / width;
        let ties = cell % width;
        chance * harmless.exactly(room - used) / (ties + 1) as f64
    };
    Ok(table.iter().enumerate().map(share).sum())
}

/// The steps spent on one task.
#[derive(Default)]
struct Work(u64);

impl Work {
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.0 = self.0.saturating_add(steps as u64);
        if self.0 > limits::VOTING_STEPS {
            return Err(Error::limit("majority_at_k is over its work limit of 2 billion steps a task")
                .with_hint("use a smaller k, or fewer samples with `WHERE sample < ...`"));
        }
        Ok(())
    }
}
