//! PC samples: recording them, and the reports and findings on stalls.
