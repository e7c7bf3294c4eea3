-- As `gpu-prof stats -r ranges`.
SELECT
  concat(coalesce(domain, ''), ':', name) AS label,
  count(*) AS instances,
  sum(duration_ns) AS total_ns,
  avg(duration_ns) AS mean_ns,
  median(duration_ns) AS median_ns,
  min(duration_ns) AS min_ns,
  max(duration_ns) AS max_ns,
  coalesce(stddev_samp(duration_ns), 0) AS deviation_ns
FROM ranges
GROUP BY domain, name, style
ORDER BY total_ns DESC
