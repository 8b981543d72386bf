-- compare(run_a, run_b, k)
-- One row per suite that two runs share: a minus b on the tasks they share, with its interval and its p.
WITH sides AS (
    SELECT suite, task_id, unnest(['a', 'b']) AS side, unnest([score_a, score_b]) AS score, unnest([n_a, n_b]) AS n
    FROM task_diffs($run_a, $run_b, $k)
),
tested AS (
    SELECT suite, _paired(side, task_id, score)[1] AS pair,
           avg(score) FILTER (WHERE side = 'a') AS score_a, avg(score) FILTER (WHERE side = 'b') AS score_b,
           min(n) FILTER (WHERE side = 'a') AS min_n_a, max(n) FILTER (WHERE side = 'a') AS max_n_a,
           min(n) FILTER (WHERE side = 'b') AS min_n_b, max(n) FILTER (WHERE side = 'b') AS max_n_b
    FROM sides
    GROUP BY suite
),
sizes AS (
    SELECT suite, count(*) FILTER (WHERE run = $run_a) AS tasks_a, count(*) FILTER (WHERE run = $run_b) AS tasks_b
    FROM tasks
    WHERE run IN ($run_a, $run_b)
    GROUP BY suite
)
SELECT $run_a AS run_a, $run_b AS run_b, suite, pair['tasks'] AS tasks,
       tasks_a - pair['tasks'] AS only_a, tasks_b - pair['tasks'] AS only_b,
       CASE WHEN pair['diff'] IS NOT NULL THEN score_a END AS score_a,
       CASE WHEN pair['diff'] IS NOT NULL THEN score_b END AS score_b,
       pair['diff'] AS diff, pair['stderr'] AS stderr,
       -- A difference runs from -1 to 1; halved and shifted, it is a score with a t interval.
       2 * _ci_low((pair['diff'] + 1) / 2, pair['stderr'] / 2, pair['tasks'], 2) - 1 AS ci_low,
       2 * _ci_high((pair['diff'] + 1) / 2, pair['stderr'] / 2, pair['tasks'], 2) - 1 AS ci_high,
       pair['wins'] AS wins, pair['losses'] AS losses, pair['p'] AS p, $detectable * pair['stderr'] AS detectable,
       min_n_a, max_n_a, min_n_b, max_n_b, pair['p'] < $alpha AS significant
FROM tested
JOIN sizes USING (suite)
