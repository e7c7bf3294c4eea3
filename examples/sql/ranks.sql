-- The kernels of each rank. Kernels that overlap count twice here, and once in `gpu-prof stats -r ranks`.
SELECT
  processes.rank,
  processes.host,
  count(*) AS kernels,
  sum(kernels.duration_ns) AS total_ns,
  sum(CASE WHEN lower(kernels.symbol) LIKE '%nccl%' THEN kernels.duration_ns ELSE 0 END) AS nccl_ns
FROM kernels JOIN processes ON kernels.process = processes.process
GROUP BY processes.rank, processes.host
ORDER BY processes.rank NULLS LAST, processes.host
