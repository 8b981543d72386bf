-- ranking_flips(k)
-- One row per pair of runs that strictly changes order from base to plus; a led at first.
-- It is `supported` when both orders are significant.
SELECT base.dataset, base.task_set, a.run AS run_a, b.run AS run_b, a.model AS model_a, b.model AS model_b,
       base.gap AS diff_from, -plus.gap AS diff_to, base.p AS p_from, plus.p AS p_to,
       base.p < $alpha AND plus.p < $alpha AS supported
FROM (SELECT * FROM _leads($k) WHERE suite = 'base') base
JOIN (SELECT * FROM _leads($k) WHERE suite = 'plus') plus
    ON plus.dataset = base.dataset AND plus.leader = base.trailer AND plus.trailer = base.leader
JOIN runs a ON a.run = base.leader
JOIN runs b ON b.run = base.trailer
