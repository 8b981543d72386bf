//! Which run each file belongs to. Flags beat the pattern, which beats the file's content and its harness's naming
//! convention, which beat the path.

pub mod pattern;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use self::pattern::Pattern;
use super::gather::{Batch, Gathered, refuse};
use super::options::{IngestReport, Merge};
use super::read::Claim;
use super::stage::PLUS_ID;
use crate::error::{Error, Result};
use crate::model::names::{dataset_and_suite, short_hash};
use crate::model::{Identity, Source, Tags};

/// What one file, or one run's folder, gives one run.
#[derive(Clone, Debug)]
pub struct Member {
    pub identity: Identity,
    pub tags: Tags,
    /// The file or the folder.
    pub origin: PathBuf,
    /// Whether a flag or the pattern set the model.
    pub insisted: bool,
    /// Whether its base suite is really plus, as with a dataset called `humaneval+`.
    pub as_plus: bool,
    pub offers: Vec<Offer>,
}

/// One file's share of a member.
#[derive(Clone, Debug)]
pub struct Offer {
    pub file: usize,
    pub piece: usize,
    pub source: Source,
}

fn or_else(first: Claim, second: Claim) -> Claim {
    Claim {
        model: first.model.or(second.model),
        dataset: first.dataset.or(second.dataset),
        dataset_version: first.dataset_version.or(second.dataset_version),
        temperature: first.temperature.or(second.temperature),
        label: first.label.or(second.label),
        tags: second.tags.into_iter().chain(first.tags).collect(),
    }
}

pub fn members(batch: &Batch<'_>, report: &mut IngestReport) -> Result<Vec<Member>> {
    let options = batch.options;
    let pattern = options.pattern.as_deref().map(Pattern::new).transpose()?;
    let flags = Claim {
        model: options.model.clone(),
        dataset: options.dataset.clone(),
        dataset_version: None,
        temperature: options.temperature.map(f64::abs),
        label: options.label.clone(),
        tags: options.tags.clone(),
    };
    let listed =
        batch.listed.as_ref().map(|ids| short_hash(&ids.iter().map(String::as_str).collect::<Vec<_>>().join("\n")));
    let reading =
        serde_json::json!([options.format, options.columns, options.encoding, options.samples, options.tags, listed]);
    let mut members: IndexMap<(&Path, Claim, Claim), Member> = IndexMap::new();
    let folders = folder_claims(&batch.files);
    let pieces = batch.stage.pieces();
    for (index, Gathered { entry, staged }) in batch.files.iter().enumerate() {
        let (facts, origin) = (&staged.facts, staged.facts.folder.as_ref().unwrap_or(&entry.full));
        let Some(matched) =
            pattern.as_ref().map_or(Some(Claim::default()), |p| p.read(&entry.full).or_else(|| p.read(origin)))
        else {
            let error =
                Error::input("the path does not match `--pattern`").fix("a pattern matches the end of the whole path");
            refuse(error.in_file(&entry.shown), options, report)?;
            continue;
        };
        let insisted = or_else(flags.clone(), matched);
        for (own, piece) in &staged.pieces {
            let own = or_else(own.clone(), folders.get(&**origin).cloned().unwrap_or_default());
            let suite = |claim: &Claim| claim.dataset.as_deref().and_then(|name| dataset_and_suite(name).1);
            let renamed = suite(&own).is_some() || (suite(&insisted).is_some() && !facts.needs_base);
            let as_plus =
                renamed && !facts.own_suites && pieces[*piece].rows.iter().all(|(suite, _)| *suite != PLUS_ID);
            let within = (
                entry.full.strip_prefix(origin).map(Path::to_string_lossy).ok(),
                (staged.pieces.len() > 1).then_some(&own),
            );
            let reading = [serde_json::json!(within), serde_json::json!([reading, as_plus])]
                .map(|part| short_hash(&part.to_string()))
                .join("-");
            let naming = short_hash(&serde_json::json!([reading, entry.recorded, insisted]).to_string());
            let source = Source {
                run_id: 0,
                path: entry.recorded.clone(),
                sha256: staged.sha256.clone(),
                bytes: staged.bytes as i64,
                reading,
                naming,
            };
            let member = members.entry((origin, own.clone(), insisted.clone())).or_insert_with(|| {
                let claim = or_else(insisted.clone(), own);
                let family = pieces[*piece].family.as_deref().filter(|family| matches!(*family, "HumanEval" | "Mbpp"));
                let identity = Identity {
                    // Empty until it is guessed.
                    model: claim.model.unwrap_or_default(),
                    dataset: dataset_and_suite(claim.dataset.as_deref().or(family).unwrap_or("default")).0,
                    dataset_version: claim.dataset_version,
                    temperature: claim.temperature,
                    label: claim.label.filter(|label| !label.is_empty()),
                };
                let tags = facts.tags.clone().into_iter().chain(claim.tags).collect();
                Member {
                    identity,
                    tags,
                    origin: origin.clone(),
                    insisted: insisted.model.is_some(),
                    as_plus,
                    offers: Vec::new(),
                }
            });
            member.offers.push(Offer { file: index, piece: *piece, source });
        }
    }
    let mut members: Vec<Member> = members.into_values().collect();
    guess_models(&mut members, batch);
    Ok(members)
}

/// What the files of each run's folder agree on. One that says less, such as a crash's, takes the rest from here.
fn folder_claims(files: &[Gathered]) -> HashMap<&Path, Claim> {
    let mut claims: HashMap<&Path, Vec<&Claim>> = HashMap::new();
    for Gathered { staged, .. } in files {
        if let Some(folder) = &staged.facts.folder {
            claims.entry(folder).or_default().extend(staged.pieces.iter().map(|(claim, _)| claim));
        }
    }
    fn agreed<T: Clone + PartialEq>(claims: &[&Claim], field: fn(&Claim) -> &Option<T>) -> Option<T> {
        let mut stated = claims.iter().filter_map(|claim| field(claim).as_ref());
        stated.next().filter(|first| stated.all(|other| other == *first)).cloned()
    }
    // Only a file that does not know its model is incomplete; among the rest, an absent field means something.
    let incomplete = claims.into_iter().filter(|(_, claims)| claims.iter().any(|claim| claim.model.is_none()));
    let shared = |claims: &[&Claim]| Claim {
        model: agreed(claims, |claim| &claim.model),
        dataset: agreed(claims, |claim| &claim.dataset),
        temperature: agreed(claims, |claim| &claim.temperature),
        label: agreed(claims, |claim| &claim.label),
        ..Claim::default()
    };
    incomplete.map(|(folder, claims)| (folder, shared(&claims))).collect()
}

/// A file's name without what harnesses and formats add to it.
fn stem(name: &str) -> &str {
    const ENDINGS: &str = ".gz .zst .zstd .bak .json .jsonl .ndjson .csv .tsv .txt .parquet .xlsx .eval \
        _eval_results .eval_results _results -results .results";
    match ENDINGS.split(' ').find_map(|ending| before(name, ending)) {
        Some(shorter) => stem(shorter),
        None => name,
    }
}

/// `llama-mbpp` and `llama-humaneval` are one model.
fn without<'a>(name: &'a str, dataset: &str) -> &'a str {
    ["-", "_", "."].iter().find_map(|mark| before(before(name, dataset)?, mark)).unwrap_or(name)
}

/// What comes before an ending in any case, if something does.
fn before<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (rest, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    (end.eq_ignore_ascii_case(ending) && !rest.is_empty()).then_some(rest)
}

/// The names on a path that could be a model's, nearest first.
fn candidates(path: &Path, dataset: &str) -> Vec<String> {
    const VAGUE: &str = "samples sample generated generations eval eval_results results result output outputs logs \
        report predictions completions scores data samples-sanitized";
    let mut names: Vec<String> =
        path.iter().rev().filter(|name| *name != "/").map(|name| name.to_string_lossy().into()).collect();
    if let Some(first) = names.first_mut() {
        *first = if first == "-" { "stdin".into() } else { without(stem(first), dataset).replace("--", "/") };
    }
    let says_little = |name: &str| name == dataset || VAGUE.split(' ').any(|vague| vague == name);
    let first = names.iter().position(|name| !says_little(&name.to_lowercase())).unwrap_or(0);
    names.split_off(first)
}

/// Names each unnamed model after its file, with as many folders as keep files of different folders apart.
fn guess_models(members: &mut [Member], batch: &Batch<'_>) {
    let mut peers: IndexMap<Identity, Vec<(usize, Vec<String>)>> = IndexMap::new();
    for (at, member) in members.iter().enumerate().filter(|(_, member)| member.identity.model.is_empty()) {
        let path = batch.files[member.offers[0].file].staged.facts.name.as_ref().unwrap_or(&member.origin);
        peers.entry(member.identity.clone()).or_default().push((at, candidates(path, &member.identity.dataset)));
    }
    let joined = |names: &[String]| names.iter().rev().map(String::as_str).collect::<Vec<_>>().join("/");
    for group in peers.into_values() {
        let paths: HashSet<&[String]> = group.iter().map(|(_, names)| &names[..]).collect();
        let mut sharing: HashMap<&[String], usize> = HashMap::new();
        paths
            .iter()
            .flat_map(|names| (1..=names.len()).map(|depth| &names[..depth]))
            .for_each(|tail| *sharing.entry(tail).or_default() += 1);
        // Appended files are one run, named after the nearest name that all their paths have.
        let common =
            group[0].1.iter().find(|name| paths.iter().all(|names| names.contains(name))).or(group[0].1.first());
        for (at, names) in &group {
            let depth = (1..=names.len()).find(|&depth| sharing[&names[..depth]] == 1).unwrap_or(names.len());
            let model = common
                .filter(|_| batch.options.merge == Merge::Append)
                .cloned()
                .unwrap_or_else(|| joined(&names[..depth]));
            members[*at].identity.model = if model.is_empty() { "unnamed".into() } else { model };
        }
    }
}

/// The part of each path that the others do not share, in whole words.
pub fn differences(paths: &[&Path]) -> Vec<String> {
    let texts: Vec<String> = paths.iter().map(|path| path.to_string_lossy().into()).collect();
    let is_mark = |c: char| "/_-. ".contains(c);
    let words = |text: &'_ String| -> Vec<String> {
        let (mut words, chars): (Vec<String>, Vec<char>) = (Vec::new(), text.chars().collect());
        // The point in 0.2 is part of the word.
        let decimal = |at: usize| {
            chars[at] == '.'
                && at > 0
                && chars[at - 1].is_ascii_digit()
                && chars.get(at + 1).is_some_and(char::is_ascii_digit)
        };
        let breaks = |at: usize| is_mark(chars[at]) && !decimal(at);
        for (at, &next) in chars.iter().enumerate() {
            match words.last_mut() {
                Some(word) if !breaks(at) && !breaks(at - 1) => word.push(next),
                _ => words.push(next.into()),
            }
        }
        words
    };
    let all: Vec<Vec<String>> = texts.iter().map(words).collect();
    let shortest = all.iter().map(Vec::len).min().unwrap_or(0);
    let start = (0..shortest).take_while(|&at| all.iter().all(|words| words[at] == all[0][at])).count();
    let end = (1..=shortest - start)
        .take_while(|&at| all.iter().all(|words| words[words.len() - at] == all[0][all[0].len() - at]))
        .count();
    let parts: Vec<String> =
        all.iter().map(|words| words[start..words.len() - end].concat().trim_matches(is_mark).into()).collect();
    if parts.iter().collect::<HashSet<_>>().len() == parts.len() { parts } else { texts }
}
