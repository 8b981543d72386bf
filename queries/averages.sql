-- averages(k)
-- One row per suite and model configuration: the plain mean of its pass@k over the datasets that have the suite, or
-- NULL if it lacks one. It is not `complete` if one of its runs lacks tasks that other runs have.
WITH means AS (
    SELECT configuration, model, temperature, label, step, seed, other_settings, suite,
           _mean_over(dataset, seed_name, run, task_id, n, c, $k) AS found
    FROM tasks
    JOIN _configurations USING (run)
    GROUP BY configuration, model, temperature, label, step, seed, other_settings, suite
),
wanted AS (
    SELECT suite, count(*) AS datasets FROM (SELECT DISTINCT suite, dataset FROM tasks) GROUP BY suite
),
coverage AS (
    SELECT configuration, suite, bool_and(tasks = expected AND missing = 0) AS complete
    FROM _coverage
    JOIN _configurations USING (run)
    GROUP BY configuration, suite
),
joined AS (
    SELECT m.*, c.complete, found['datasets'] = w.datasets AS has_all
    FROM means m
    JOIN wanted w ON w.suite = m.suite
    JOIN coverage c ON c.configuration = m.configuration AND c.suite = m.suite
)
SELECT model, temperature, label, step, seed, other_settings, suite,
       found['datasets'] AS datasets, found['tasks'] AS tasks,
       _warn_if(CASE WHEN has_all THEN found['mean'] END, has_all AND NOT complete,
                'an average includes a run that lacks tasks; `complete` is false on its row') AS pass_at_k,
       CASE WHEN has_all THEN found['stderr'] END AS stderr,
       CASE WHEN has_all THEN found['ci_low'] END AS ci_low,
       CASE WHEN has_all THEN found['ci_high'] END AS ci_high,
       has_all AND complete AS complete
FROM joined
