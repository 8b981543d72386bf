//! Greedy set cover.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// Takes the test that catches the most samples not yet caught, until all are. `samples` lists each sample's
/// failing tests. Returns the chosen tests with what each newly caught; a tie goes to the first by name.
pub fn greedy_cover<'a>(samples: &'a [Vec<String>]) -> Vec<(&'a str, usize)> {
    let mut catches: BTreeMap<&'a str, Vec<usize>> = BTreeMap::new();
    for (sample, tests) in samples.iter().enumerate() {
        for test in tests {
            let caught = catches.entry(test).or_default();
            if caught.last() != Some(&sample) {
                caught.push(sample);
            }
        }
    }

    // Gains only fall, so a stale one is an upper bound and is recounted only when it comes first.
    let mut queue: BinaryHeap<_> = catches.iter().map(|(test, caught)| (caught.len(), Reverse(*test))).collect();
    let mut caught = vec![false; samples.len()];
    let mut chosen = Vec::new();
    while let Some((promised, Reverse(test))) = queue.pop() {
        let gain = catches[test].iter().filter(|&&sample| !caught[sample]).count();
        if gain == promised {
            catches[test].iter().for_each(|&sample| caught[sample] = true);
            chosen.push((test, gain));
        } else if gain > 0 {
            queue.push((gain, Reverse(test)));
        }
    }
    chosen
}
