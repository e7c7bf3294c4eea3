-- The ranks that the others wait for, after start-up. In a collective of all with all, the shortest came last, so no two
-- clocks have to agree, and each host may have exported its own ranks.
WITH arrivals AS (
  SELECT
    process,
    start_ns,
    row_number() OVER collective AS place,
    (lead(duration_ns) OVER collective) - duration_ns AS late_by_ns
  FROM matched_collectives
  WHERE is_all_with_all AND communicator IS NOT NULL AND sequence IS NOT NULL
  WINDOW collective AS (PARTITION BY communicator, captured_as, sequence ORDER BY duration_ns)
),
startups AS (
  SELECT process, min(start_ns) AS end_ns FROM steps WHERE phase <> 'start-up' GROUP BY process
)
SELECT processes.rank, processes.host, count(*) AS times_last, sum(arrivals.late_by_ns) AS late_by_ns
FROM arrivals
JOIN processes ON arrivals.process = processes.process
LEFT JOIN startups ON arrivals.process = startups.process
WHERE arrivals.place = 1 AND arrivals.late_by_ns > 0 AND (startups.end_ns IS NULL OR arrivals.start_ns >= startups.end_ns)
GROUP BY processes.rank, processes.host
ORDER BY 4 DESC
