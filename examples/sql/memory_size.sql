-- As `gpu-prof stats -r memory_size`.
SELECT
  name,
  count(*) AS instances,
  sum(bytes) / 1e6 AS total_mb,
  avg(bytes) / 1e6 AS mean_mb,
  median(bytes) / 1e6 AS median_mb,
  min(bytes) / 1e6 AS min_mb,
  max(bytes) / 1e6 AS max_mb,
  coalesce(stddev_samp(bytes), 0) / 1e6 AS deviation_mb
FROM (
  SELECT concat('[CUDA memcpy ', direction, ']') AS name, bytes FROM copies
  UNION ALL
  SELECT '[CUDA memset]' AS name, bytes FROM memsets
) AS transfers
GROUP BY name
ORDER BY total_mb DESC
