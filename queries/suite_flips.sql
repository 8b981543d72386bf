-- suite_flips(suite_from, suite_to, k)
-- As `ranking_flips`, between any two suites.
SELECT * FROM _flips($suite_from, $suite_to, $k)
