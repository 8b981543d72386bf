//! Which column of a table has which role.

use super::roles::{Choices, ROLES, Role, is_among, known_headers, plain_header, snake_case};
use crate::error::{Error, Result};
use crate::ingest::formats::facts::SampleKeys;
use crate::ingest::formats::file::ResultFile;
use crate::ingest::formats::helpers::no_results;
use crate::model::settings::{SEED, STEP};
use crate::words::{comma_separated, quoted};

/// Headers that describe the task.
const ATTRIBUTES: &str = "difficulty level category subject topic platform repo repository contest_date";

/// Headers that often tell one configuration from another. Left unread, they would pool runs.
const SETTINGS: &str =
    "step global_step config prompt_style prompt_version template top_p split language lang agent method setting";

/// The most bytes of a value that goes into `extra` unasked.
pub const SHORT_BYTES: usize = 100;

/// What is kept of a column that nothing else reads.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Extra {
    /// Its short values that are no lists or objects.
    Short,
    /// Every value, because `--keep` names it.
    All,
}

/// A header, and the meaning of its columns.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The header as the user wrote it.
    pub names: Vec<String>,
    /// The [`plain_header`] of each name.
    plain_names: Vec<String>,
    /// The column of each role, by the role's number.
    columns: [Option<usize>; ROLES.len()],
    /// Each attribute's name and column.
    pub attributes: Vec<(String, usize)>,
    /// Each setting's name and column.
    pub settings: Vec<(String, usize)>,
    /// For each column, what of it goes into `extra`.
    pub extras: Vec<Option<Extra>>,
    /// Whether any column does.
    pub has_extras: bool,
    /// Whether any column is one of [`Role::DETAILS`].
    pub has_details: bool,
    /// The columns that tell runs apart.
    pub run_columns: Vec<usize>,
}

impl Layout {
    /// The layout of a header, if it is a header of results. No role is guessed from an `ignored` header.
    pub fn new(file: &ResultFile<'_>, names: &[String], ignored: &[&str]) -> Result<Self> {
        let choices = &file.context.options.columns;
        let layout = Self::unchecked(choices, names, ignored);
        layout.check_complete(choices)?;
        layout.check_unambiguous(choices, file.named)?;
        Ok(layout)
    }

    /// The layout of any header.
    pub fn unchecked(choices: &Choices, names: &[String], ignored: &[&str]) -> Self {
        let mut layout = Self {
            names: names.to_vec(),
            plain_names: names.iter().map(|name| plain_header(name)).collect(),
            columns: [None; ROLES.len()],
            attributes: Vec::new(),
            settings: Vec::new(),
            extras: Vec::new(),
            has_extras: false,
            has_details: false,
            run_columns: Vec::new(),
        };

        // The user's choices come first, and the other roles are guessed from what is left.
        for (role, name) in choices.roles.iter().filter(|(_, name)| !name.is_empty()) {
            layout.columns[*role as usize] = layout.find(name);
        }
        for (setting, name) in choices.settings.iter().filter(|(_, name)| !name.is_empty()) {
            let column = layout.find(name);
            layout.settings.extend(column.map(|column| (setting.clone(), column)));
        }
        for names in ROLES.iter().filter(|names| may_guess(names.role, choices)) {
            let headers = names.headers.split(' ').filter(|header| !ignored.contains(header));
            let mut found =
                headers.filter(|header| layout.can_mean(header, names.role)).filter_map(|header| layout.find(header));
            layout.columns[names.role as usize] = found.find(|&column| !layout.has_role_for(column));
        }

        layout.guess_settings(choices);
        layout.attributes = layout.find_attributes(choices);
        layout.extras = (0..names.len()).map(|column| layout.extra_of(column, choices)).collect();
        layout.has_extras = layout.extras.iter().any(Option::is_some);
        layout.has_details = Role::DETAILS.into_iter().any(|role| layout.has(role));
        layout.run_columns = Role::OF_RUNS.into_iter().filter_map(|role| layout.column(role)).collect();
        layout.run_columns.extend(layout.settings.iter().map(|(_, column)| column));
        layout
    }

    /// The column with exactly this name, or else with this name in another case or punctuation.
    fn find(&self, wanted: &str) -> Option<usize> {
        let exact = self.names.iter().position(|name| name == wanted);
        exact.or_else(|| {
            let wanted = plain_header(wanted);
            self.plain_names.iter().position(|name| *name == wanted)
        })
    }

    /// Whether a header has its usual meaning, given the columns beside it.
    fn can_mean(&self, header: &str, role: Role) -> bool {
        match (header, role) {
            // Beside a prediction, `label` is the right answer.
            ("label", _) => {
                !self.plain_names.iter().any(|name| is_among(name, "predicted_answer extracted_answer prediction pred"))
            }
            // `task` names the dataset only beside an id such as `doc_id`.
            ("task", Role::Dataset) => self.has(Role::Task) && !self.plain_name(Role::Task).starts_with("task"),
            // In our own tables `run` only repeats the other fields.
            ("run", Role::Label) => self.find("task_set").is_none(),
            _ => true,
        }
    }

    /// A `step` column is the step. A `seed` column mostly numbers samples, so it is the seed only in our own tables.
    fn guess_settings(&mut self, choices: &Choices) {
        let is_ours = self.find("task_set").is_some();
        let guesses = [(STEP, "step"), (STEP, "global_step")].into_iter().chain(is_ours.then_some((SEED, "seed")));
        for (name, header) in guesses {
            let is_settled = choices.settings.iter().any(|(chosen, _)| chosen == name)
                || self.settings.iter().any(|(found, _)| found == name);
            let is_attribute = choices.attributes.iter().any(|chosen| plain_header(chosen) == plain_header(header));
            if let Some(column) =
                self.find(header).filter(|&column| !is_settled && !is_attribute && !self.has_role_for(column))
            {
                self.settings.push((name.into(), column));
            }
        }
    }

    fn extra_of(&self, column: usize, choices: &Choices) -> Option<Extra> {
        if choices.kept.iter().any(|kept| self.find(kept) == Some(column)) {
            return Some(Extra::All);
        }
        // pandas writes its index under no name, and a map cannot have a name twice.
        let name = self.names[column].trim();
        let has_own_name = !name.is_empty() && self.names[..column].iter().all(|earlier| earlier.trim() != name);
        (has_own_name && self.read_columns().all(|read| read != column)).then_some(Extra::Short)
    }

    /// Each column that goes into `extra`.
    pub fn extra_columns(&self) -> impl Iterator<Item = (usize, Extra)> {
        self.extras.iter().enumerate().filter_map(|(column, extra)| Some((column, (*extra)?)))
    }

    /// What the sample's column holds.
    pub fn sample_keys(&self, choices: &Choices) -> SampleKeys {
        let guess = if self.plain_name(Role::Sample) == "sample" { SampleKeys::Either } else { SampleKeys::Ids };
        choices.sample_keys.unwrap_or(guess)
    }

    fn find_attributes(&self, choices: &Choices) -> Vec<(String, usize)> {
        let is_attribute = |&column: &usize| {
            let name = &self.plain_names[column];
            is_among(name, ATTRIBUTES) || choices.attributes.iter().any(|chosen| plain_header(chosen) == *name)
        };
        let columns = (0..self.names.len()).filter(|&column| !self.has_role_for(column)).filter(is_attribute);
        columns.map(|column| (snake_case(&self.names[column]), column)).collect()
    }

    /// Refuses a header that lacks the task, the verdict, or a column that the user named.
    fn check_complete(&self, choices: &Choices) -> Result<()> {
        let listed = || comma_separated(self.names.iter().take(12).map(|name| quoted(name)));
        let has_task = self.has(Role::Task);
        let has_grade = Role::GRADES.into_iter().any(|role| self.has(role));

        if let Some(absent) = choices.columns().find(|name| self.find(name).is_none()) {
            let error = Error::input(format!("there is no column {}, which `--column` names", quoted(absent)))
                .with_hint(format!("the columns are {}", listed()));
            return Err(if has_task && has_grade { error } else { error.skip_in_folder() });
        }
        match (has_task, has_grade) {
            (true, true) => Ok(()),
            (true, false) => Err(no_results("these samples have no verdict: they were never graded").with_hint(
                "ingest the file that the harness wrote after evaluating them, or name the verdict with `--column passed=NAME`",
            )),
            (false, true) => Err(no_results(format!("no column names the task, among {}", listed()))
                .with_hint("name it with `--column task_id=NAME`")),
            (false, false) => Err(no_results("not a result file that passk knows").with_hint(
                "a table needs a task and a verdict; name yours with `--column task_id=NAME --column passed=NAME`",
            )),
        }
    }

    /// Refuses a header that could be read in two ways.
    fn check_unambiguous(&self, choices: &Choices, file_was_named: bool) -> Result<()> {
        let task = self.plain_name(Role::Task);
        let is_vague = is_among(task, "id idx task problem question")
            && ![Role::Passed, Role::C, Role::Model].into_iter().any(|role| self.has(role));
        if is_vague && !file_was_named && choices.is_empty() {
            return Err(no_results("a table that may not hold results").with_hint("name the file itself to ingest it"));
        }

        let has_a_twin =
            |&column: &usize| self.plain_names.iter().filter(|name| **name == self.plain_names[column]).count() > 1;
        if let Some(column) = self.read_columns().find(has_a_twin) {
            let error = Error::input(format!("two columns are called {}", quoted(&self.names[column])));
            return Err(error.with_hint("rename or remove one"));
        }

        if !choices.settles(Role::Task) && is_among(task, "task problem") && self.find("id").is_some() {
            let task = self.name(Role::Task);
            return Err(Error::input(format!("either `id` or `{task}` could name the task"))
                .with_hint(format!("choose with `--column task_id=id` or `--column task_id={task}`")));
        }
        Ok(())
    }

    /// The column that has this role.
    #[inline]
    pub fn column(&self, role: Role) -> Option<usize> {
        self.columns[role as usize]
    }

    /// Whether any column has this role.
    #[inline]
    pub fn has(&self, role: Role) -> bool {
        self.column(role).is_some()
    }

    fn has_role_for(&self, column: usize) -> bool {
        self.columns.contains(&Some(column)) || self.settings.iter().any(|(_, own)| *own == column)
    }

    /// The name of the role's column as the user wrote it, or the role's own if it has none.
    pub fn name(&self, role: Role) -> &str {
        self.column(role).map_or_else(|| role.field(), |column| self.names[column].trim())
    }

    fn plain_name(&self, role: Role) -> &str {
        self.column(role).map_or("", |column| &self.plain_names[column])
    }

    /// Every column that means something.
    pub fn read_columns(&self) -> impl Iterator<Item = usize> {
        let named = self.attributes.iter().chain(&self.settings).map(|(_, column)| *column);
        self.columns.iter().flatten().copied().chain(named)
    }

    /// Guesses that the user should see.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if is_among(self.plain_name(Role::Task), "id idx question") {
            let name = quoted(self.name(Role::Task));
            warnings.push(format!("took {name} for the task; `--column task_id=NAME` chooses another"));
        }
        for (column, name) in self.names.iter().enumerate() {
            if is_among(&self.plain_names[column], SETTINGS) && self.read_columns().all(|read| read != column) {
                warnings.push(format!(
                    "{} was not read; if it tells runs apart, add `--column setting={name}`",
                    quoted(name)
                ));
            }
        }
        warnings
    }
}

/// The user's choice of verdict is not second-guessed by another column. A status only adds to `passed`.
fn may_guess(role: Role, choices: &Choices) -> bool {
    let grade_is_chosen = Role::GRADES.into_iter().any(|grade| choices.fills(grade));
    let adds_to_choice = role == Role::Status && choices.fills(Role::Passed);
    !choices.settles(role) && (!Role::GRADES.contains(&role) || !grade_is_chosen || adds_to_choice)
}

/// How many rows of titles and notes may come before the header.
pub const TITLE_ROWS: usize = 50;

/// A table's header, and how many rows came before it.
pub struct Header {
    pub position: usize,
    pub layout: Layout,
}

/// The first of `rows` that is a header. Otherwise the error of the row that came nearest.
pub fn find_header(file: &ResultFile<'_>, rows: impl Iterator<Item = Vec<String>>) -> Result<Header> {
    let mut refusal = no_results("no table of results");
    let mut most_known = None;
    for (position, names) in rows.take(TITLE_ROWS).enumerate() {
        match Layout::new(file, &names, &[]) {
            Ok(layout) => return Ok(Header { position, layout }),
            Err(error) if Some(known_headers(&names)) > most_known => {
                most_known = Some(known_headers(&names));
                refusal = error;
            }
            Err(_) => {}
        }
    }
    Err(refusal)
}
