// How long a face stood at each warning. Time that no assessment covers is unassessed, never "no warning".
import { severity } from "./checks.js";

/** [warning, milliseconds], worst first. `assessments` run from oldest to newest. */
export function timeAtWarnings(assessments, since, until) {
  const spent = new Map();
  const startOf = (assessment) => (assessment ? Date.parse(assessment.time) : until);
  function add(warning, from, to) {
    const length = Math.min(to, until) - Math.max(from, since);
    if (length > 0) spent.set(warning, (spent.get(warning) ?? 0) + length);
  }
  add("unassessed", since, startOf(assessments[0]));
  assessments.forEach((assessment, index) => {
    const [start, end] = [assessment, assessments[index + 1]].map(startOf);
    const covered = assessment.until ? Math.max(start, Math.min(end, Date.parse(assessment.until))) : end;
    add(assessment.warning, start, covered);
    add("unassessed", covered, end);
  });
  return [...spent].sort(([a], [b]) => severity(b) - severity(a));
}
