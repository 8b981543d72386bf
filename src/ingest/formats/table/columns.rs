//! Which column is which.

use crate::error::{Error, Result, nearest, quoted};
use crate::ingest::formats::file::ResultFile;
use crate::ingest::read::no_results;

/// What a column can mean, in the order of [`NAMES`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Role {
    Task,
    Model,
    Dataset,
    Version,
    Temperature,
    Label,
    Tags,
    Suite,
    Sample,
    Passed,
    Status,
    Score,
    Plus,
    N,
    C,
    Rate,
    Timeouts,
    Errors,
    RawStatus,
    Answer,
    Selector,
    FailedTests,
    Message,
    Code,
    InputTokens,
    OutputTokens,
    Cost,
    Seconds,
    Attributes,
}

/// Each role's name for `--column`, and the headers that mean it, best first. docs/formats.md lists them.
pub const NAMES: [(&str, &str); 29] = [
    (
        "task_id",
        "task_id example_id problem_id question_id instance_id doc_id item_id task_name qid task problem id idx question",
    ),
    ("model", "model model_name model_id system run"),
    ("dataset", "dataset benchmark benchmark_id dataset_name task"),
    ("dataset_version", "dataset_version"),
    ("temperature", "temperature temp"),
    ("label", "label variant checkpoint run"),
    ("tags", "tags hyperparams"),
    ("suite", "suite test_suite grader scorer"),
    ("sample", "sample sample_id sample_idx sample_index completion_id trial attempt rollout"),
    ("passed", "passed pass correct is_correct success solved resolved is_resolved verdict graded_list base_passed"),
    ("status", "status result outcome base_status"),
    ("score", "score scores reward"),
    ("plus_passed", "plus_passed passed_plus plus_status"),
    ("n", "n n_samples num_samples count samples attempts trials"),
    ("c", "c n_correct num_correct correct_count n_passed num_passed successes passes"),
    ("pass1", "pass1 pass@1 pass_at_1 pass_rate"),
    ("timeouts", "timeouts"),
    ("errors", "errors"),
    ("raw_status", "raw_status"),
    ("answer", "predicted_answer extracted_answer prediction pred answer"),
    ("selector", "selector reward_model_score rm_score"),
    ("failed_tests", "failed_tests"),
    ("message", "message error_message"),
    ("code", "code completion generation solution response output program code_list completions responses"),
    ("input_tokens", "input_tokens prompt_tokens"),
    ("output_tokens", "output_tokens completion_tokens"),
    ("cost_usd", "cost_usd cost"),
    ("seconds", "seconds duration latency"),
    ("attributes", "attributes"),
];

/// Columns that describe the task.
const ATTRIBUTES: &str = "difficulty level category subject topic platform repo repository contest_date";

/// Columns that often tell one configuration from another. Left unread, they would pool runs.
const SETTINGS: &str =
    "step global_step config prompt_style prompt_version template top_p split language lang agent method setting";

/// The user's `--column` choices: a role, and its column or none.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    roles: Vec<(usize, String)>,
    attributes: Vec<String>,
}

impl Choices {
    pub fn new(pairs: &[(String, String)]) -> Result<Self> {
        let mut choices = Self::default();
        for (field, column) in pairs {
            match NAMES.iter().position(|(name, _)| name == field) {
                Some(role) => choices.roles.push((role, column.clone())),
                None if field == "attribute" => choices.attributes.push(column.clone()),
                None => {
                    let near = nearest(field, NAMES.iter().map(|(name, _)| *name));
                    return Err(Error::input(format!("`--column` knows no field {}", quoted(field)))
                        .fix(format!("write FIELD=YOUR_COLUMN; the nearest fields are {near}")));
                }
            }
        }
        Ok(choices)
    }

    pub fn is_empty(&self) -> bool {
        self.roles.is_empty() && self.attributes.is_empty()
    }
}

/// `Task ID`, `task-id` and `taskId` are all `taskid`.
fn plain(name: &str) -> String {
    name.chars().filter(|&c| c.is_alphanumeric() || "@+".contains(c)).flat_map(char::to_lowercase).collect()
}

fn is_among(name: &str, words: &str) -> bool {
    words.split(' ').any(|word| word.bytes().filter(|&byte| byte != b'_').eq(name.bytes()))
}

/// How many of a row's cells are headers that we know.
pub fn known_names(names: &[String]) -> usize {
    names.iter().map(|name| plain(name)).filter(|name| NAMES.iter().any(|(_, words)| is_among(name, words))).count()
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub names: Vec<String>,
    columns: [Option<usize>; NAMES.len()],
    /// Each attribute's name and column.
    pub attributes: Vec<(String, usize)>,
    /// Whether any column says more of a sample than its verdict and its code.
    pub has_details: bool,
    /// The columns that tell runs apart.
    pub run_columns: Vec<usize>,
}

impl Layout {
    /// The layout of a header, if it is a header of results.
    pub fn new(file: &ResultFile<'_>, names: &[String], ignored: &[&str]) -> Result<Self> {
        let choices = &file.context.options.columns;
        let layout = Self::unchecked(choices, names, ignored);
        let listed = || names.iter().take(12).map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
        let chosen = choices.roles.iter().map(|(_, column)| column).chain(&choices.attributes);
        let absent =
            chosen.filter(|column| !column.is_empty()).find(|&c| !names.iter().any(|name| plain(name) == plain(c)));
        let graded =
            [Role::Passed, Role::Status, Role::Score, Role::C, Role::Rate].into_iter().any(|role| layout.has(role));
        if let Some(column) = absent {
            let error = Error::input(format!("there is no column {}, which `--column` names", quoted(column)));
            let error = error.fix(format!("the columns are {}", listed()));
            return Err(if graded && layout.has(Role::Task) { error } else { error.or_skip() });
        }
        match (layout.has(Role::Task), graded) {
            (true, true) => layout.check(file, choices).map(|()| layout),
            (true, false) => Err(no_results("these samples have no verdict: they were never graded")
                .fix("ingest the file that the harness wrote after evaluating them, or name the verdict with `--column passed=NAME`")),
            (false, true) => Err(no_results(format!("no column names the task, among {}", listed()))
                .fix("name it with `--column task_id=NAME`")),
            (false, false) => Err(no_results("not a result file that passk knows").fix(
                "a table needs a task and a verdict; name yours with `--column task_id=NAME --column passed=NAME`",
            )),
        }
    }

    pub fn unchecked(choices: &Choices, names: &[String], ignored: &[&str]) -> Self {
        let plains: Vec<String> = names.iter().map(|name| plain(name)).collect();
        let find = |wanted: &str| {
            names
                .iter()
                .position(|name| name == wanted)
                .or_else(|| plains.iter().position(|name| *name == plain(wanted)))
        };
        let mut columns = [None; NAMES.len()];
        for (role, column) in choices.roles.iter().filter(|(_, column)| !column.is_empty()) {
            columns[*role] = find(column);
        }
        let chosen = |role: Role| choices.roles.iter().any(|choice| choice.0 == role as usize && !choice.1.is_empty());
        let predicts = plains.iter().any(|name| is_among(name, "predicted_answer extracted_answer prediction pred"));
        for (role, (_, words)) in
            NAMES.iter().enumerate().filter(|(role, _)| choices.roles.iter().all(|c| c.0 != *role))
        {
            let is = |other: Role| role == other as usize;
            // The user's choice of verdict is not second-guessed by another column.
            let verdicts = [Role::Passed, Role::Status, Role::Score, Role::C, Role::Rate];
            if verdicts.into_iter().any(is)
                && verdicts.into_iter().any(chosen)
                && !(is(Role::Status) && chosen(Role::Passed))
            {
                continue;
            }
            let fits = |word: &&str| match *word {
                // Beside a prediction, `label` is the right answer.
                "label" => !predicts,
                // `task` names the dataset only beside an id such as `doc_id`.
                "task" if is(Role::Dataset) => {
                    columns[Role::Task as usize].is_some_and(|at| !plains[at].starts_with("task"))
                }
                // In our own tables `run` only repeats the other fields.
                "run" if is(Role::Label) => find("task_set").is_none(),
                word => !ignored.contains(&word),
            };
            let free = |at: &usize| !columns.contains(&Some(*at));
            columns[role] = words.split(' ').filter(fits).filter_map(find).find(free);
        }
        let column = |role: Role| columns[role as usize];
        let unread = |&(at, _): &(usize, &String)| !columns.contains(&Some(at));
        let described = |name: &str| is_among(name, ATTRIBUTES) || choices.attributes.iter().any(|c| plain(c) == name);
        let attributes = (plains.iter().enumerate().filter(unread).filter(|(_, name)| described(name)))
            .map(|(at, _)| (names[at].trim().to_lowercase().replace([' ', '-'], "_"), at))
            .collect();
        let runs = [Role::Model, Role::Dataset, Role::Version, Role::Temperature, Role::Label, Role::Tags];
        Self {
            names: names.to_vec(),
            attributes,
            has_details: (Role::RawStatus as usize..=Role::Seconds as usize)
                .any(|at| at != Role::Code as usize && columns[at].is_some()),
            run_columns: runs.into_iter().filter_map(column).collect(),
            columns,
        }
    }

    /// Refuses a header that could be read in two ways.
    fn check(&self, file: &ResultFile<'_>, choices: &Choices) -> Result<()> {
        let plains: Vec<String> = self.names.iter().map(|name| plain(name)).collect();
        let name = |role: Role| self.column(role).map_or("", |at| plains[at].as_str());
        let vague = is_among(name(Role::Task), "id idx task problem question");
        let sure = self.has(Role::Passed) || self.has(Role::C) || self.has(Role::Model);
        if vague && !sure && !file.named && choices.is_empty() {
            return Err(no_results("a table that may not hold results").fix("name the file itself to ingest it"));
        }
        if let Some(at) = self.read_columns().find(|&at| plains.iter().filter(|name| **name == plains[at]).count() > 1)
        {
            return Err(
                Error::input(format!("two columns are called {}", quoted(&self.names[at]))).fix("rename or remove one")
            );
        }
        let unchosen = choices.roles.iter().all(|choice| choice.0 != Role::Task as usize);
        if unchosen && is_among(name(Role::Task), "task problem") && plains.iter().any(|name| name == "id") {
            let task = self.name(Role::Task);
            return Err(Error::input(format!("either `id` or `{task}` could name the task"))
                .fix(format!("choose with `--column task_id=id` or `--column task_id={task}`")));
        }
        Ok(())
    }

    #[inline]
    pub fn column(&self, role: Role) -> Option<usize> {
        self.columns[role as usize]
    }

    #[inline]
    pub fn has(&self, role: Role) -> bool {
        self.column(role).is_some()
    }

    /// The column's name as the user wrote it.
    pub fn name(&self, role: Role) -> &str {
        self.column(role).map_or(NAMES[role as usize].0, |at| self.names[at].trim())
    }

    pub fn read_columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().flatten().copied().chain(self.attributes.iter().map(|attribute| attribute.1))
    }

    /// Guesses that the user should see.
    pub fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        if is_among(&plain(self.name(Role::Task)), "id idx question") {
            doubts.push(format!(
                "took {} for the task; `--column task_id=NAME` chooses another",
                quoted(self.name(Role::Task))
            ));
        }
        for (_, name) in self.names.iter().enumerate().filter(|(at, _)| self.read_columns().all(|read| read != *at)) {
            if is_among(&plain(name), SETTINGS) {
                doubts.push(format!(
                    "{} was not read; if it tells runs apart, add `--column label={name}`",
                    quoted(name)
                ));
            }
        }
        doubts
    }
}
