// How long a face stood at each warning. Time that no assessment covers is unassessed, never "no warning".
import { severity } from "./checks.js";

const GRACE_MS = 60_000;

/** [warning, milliseconds], worst first. `assessments` run from oldest to newest. */
export function timeAtWarnings(assessments, since, until, staleAfter) {
  const spent = new Map();
  const startOf = (assessment) => (assessment ? Date.parse(assessment.time) : until);
  function add(warning, from, to) {
    const length = Math.min(to, until) - Math.max(from, since);
    if (length > 0) spent.set(warning, (spent.get(warning) ?? 0) + length);
  }
  add("unassessed", since, startOf(assessments[0]));
  assessments.forEach((assessment, index) => {
    const next = assessments[index + 1];
    const [start, end] = [assessment, next].map(startOf);
    // A running service assesses a face again by the time that its readings go stale.
    const sensed = assessment.trigger === "readings" || next?.trigger === "silence";
    const lapses = sensed && severity(assessment.warning) < severity("unassessed");
    const covered = lapses ? Math.min(end, start + 1000 * staleAfter + GRACE_MS) : end;
    add(assessment.warning, start, covered);
    add("unassessed", covered, end);
  });
  return [...spent].sort(([a], [b]) => severity(b) - severity(a));
}
