-- task_stats(k)
-- One row per dataset, task set, suite and task, over the `runs` that have a pass@k. `difficulty` is 1 less their mean
-- score on it, and `discrimination` is that score's correlation with their score on the other tasks.
WITH totals AS (
    -- A run with too few samples for any task is left out whole, so that every task is judged on the same runs.
    SELECT run, suite, count(*) AS tasks, sum(score) AS total
    FROM _scores($k)
    GROUP BY run, suite
    HAVING count(score) = count(*)
),
scores AS (
    SELECT s.dataset, s.task_set, s.suite, s.task_id, s.score, (t.total - s.score) / t.tasks AS rest
    FROM _scores($k) s
    JOIN totals t ON t.run = s.run AND t.suite = s.suite
)
SELECT dataset, task_set, suite, task_id, count(*) AS runs, count(*) FILTER (WHERE score > 0) AS solved_by,
       1 - avg(score) AS difficulty,
       CASE WHEN max(score) - min(score) > $tie AND max(rest) - min(rest) > $tie THEN
           greatest(-1.0, least(1.0, covar_pop(score, rest) / (stddev_pop(score) * stddev_pop(rest))))
       END AS discrimination
FROM scores
GROUP BY dataset, task_set, suite, task_id
