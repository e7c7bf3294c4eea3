type Check = (visit: import("./visit.js").Visit) => Promise<void>;

/** What a file in `checks/` exports: for the name of each page, what it must do. */
type Checks = Record<string, Check[]>;
