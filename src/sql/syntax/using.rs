//! Brackets each USING or NATURAL join, and names the bracket, so that `rules::using` gets to plan it.

use std::mem;

use datafusion::sql::sqlparser::ast::{
    Ident, Join, JoinConstraint, JoinOperator, Select, SelectItem, TableAlias, TableFactor, TableWithJoins,
};

/// The name of such a bracket.
pub const BRACKET: &str = "#using";
/// The same, where `*` may have to show the join's keys.
pub const BRACKET_UNDER_STAR: &str = "#using *";

/// Brackets the joins in a FROM clause.
pub fn bracket_in_select(select: &mut Select) {
    let has_star = select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
    select.from.iter_mut().for_each(|tables| bracket(tables, if has_star { BRACKET_UNDER_STAR } else { BRACKET }));
}

/// Brackets the joins within the user's own brackets.
pub fn bracket_in_brackets(table: &mut TableFactor) {
    if let TableFactor::NestedJoin { table_with_joins, .. } = table {
        bracket(table_with_joins, BRACKET_UNDER_STAR);
    }
}

fn bracket(tables: &mut TableWithJoins, name: &str) {
    for join in mem::take(&mut tables.joins) {
        if !is_by_names(&join) {
            tables.joins.push(join);
            continue;
        }
        let left = TableWithJoins { relation: tables.relation.clone(), joins: mem::take(&mut tables.joins) };
        let left = TableFactor::NestedJoin { table_with_joins: Box::new(left), alias: None };
        let name = Ident::with_quote('"', name);
        tables.relation = TableFactor::NestedJoin {
            table_with_joins: Box::new(TableWithJoins { relation: left, joins: vec![join] }),
            alias: Some(TableAlias { explicit: true, name, columns: Vec::new(), at: None }),
        };
    }
}

fn is_by_names(join: &Join) -> bool {
    use JoinOperator::{FullOuter, Inner, Left, LeftOuter, Right, RightOuter};
    let (JoinOperator::Join(by) | Inner(by) | Left(by) | LeftOuter(by) | Right(by) | RightOuter(by) | FullOuter(by)) =
        &join.join_operator
    else {
        return false;
    };
    // A lateral table can only be planned beside its left side.
    let is_lateral = match join.relation {
        TableFactor::Derived { lateral, .. } | TableFactor::Function { lateral, .. } => lateral,
        TableFactor::UNNEST { .. } => true,
        _ => false,
    };
    !is_lateral && matches!(by, JoinConstraint::Using(_) | JoinConstraint::Natural)
}
