// Adds the stacks up into the tree that the flame graph draws.

/**
 * @typedef {object} Branch
 * @property {number} frame The root has -1.
 * @property {Branch | null} parent
 * @property {Branch[]} children The largest first.
 * @property {number} total With its children.
 * @property {number} offset The weight of all that lies to its left.
 * @property {number} depth
 */

/**
 * @param {Flame} flame
 * @param {number} weight The index of one of a node's.
 * @param {boolean} hasLibraries Without them, what a library's frame has goes to its caller.
 */
export function buildTree({ frames, nodes }, weight, hasLibraries) {
  const totals = nodes.map(([, , weights]) => weights[weight]);
  for (let at = nodes.length - 1; at > 0; at--) totals[nodes[at][0]] += totals[at];
  /** @type {Branch} */
  const root = { frame: -1, parent: null, children: [], total: totals[0], offset: 0, depth: 0 };
  const [branches, places, known] = [[root], [0], new Map()];
  for (let at = 1; at < nodes.length; at++) {
    const [above, frame] = [places[nodes[at][0]], nodes[at][1]];
    places[at] = above;
    if (totals[at] <= 0 || (!hasLibraries && frames[frame][0] === "library")) continue;
    const [key, parent] = [above * frames.length + frame, branches[above]];
    if (!known.has(key)) {
      known.set(key, branches.length);
      branches.push({ frame, parent, children: [], total: 0, offset: 0, depth: parent.depth + 1 });
      parent.children.push(branches[branches.length - 1]);
    }
    places[at] = known.get(key);
    branches[places[at]].total += totals[at];
  }
  for (const branch of branches) {
    let { offset } = branch;
    for (const child of branch.children.sort((one, other) => other.total - one.total)) {
      child.offset = offset;
      offset += child.total;
    }
  }
  return root;
}

/**
 * From the root down to it.
 * @param {Branch} branch
 * @returns {Branch[]}
 */
export const lineage = (branch) => (branch.parent ? [...lineage(branch.parent), branch] : [branch]);

/**
 * For the address.
 * @param {Branch} branch
 */
export const pathOf = (branch) =>
  lineage(branch)
    .slice(1)
    .map(({ frame }) => frame)
    .join(".") || null;

/**
 * The branch that has that path, or as much of it as the tree has.
 * @param {Branch} root
 * @param {string | null} path
 */
export const branchAt = (root, path) =>
  (path?.split(".") ?? []).reduce((at, frame) => at.children.find((own) => own.frame === Number(frame)) ?? at, root);

/**
 * The weight of all that matches, in which a match inside another does not count again.
 * @param {Branch} branch
 * @param {boolean[]} isMatch For each frame.
 * @returns {number}
 */
export const matchedIn = (branch, isMatch) =>
  isMatch[branch.frame] ? branch.total : branch.children.reduce((sum, own) => sum + matchedIn(own, isMatch), 0);
