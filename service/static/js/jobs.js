// Long requests run as jobs, which show their progress, can be cancelled, and outlive a reload.

import { fault, send } from "./api.js";
import { button, html } from "./dom.js";

const LONGEST_PAUSE = 700; // milliseconds

const storageKey = (form) => `hdag-job-${form.id}`;
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export const hasJob = (form) => sessionStorage.getItem(storageKey(form)) !== null;

export async function startJob(form, request) {
  const { id } = await send(request, { Prefer: "respond-async" });
  sessionStorage.setItem(storageKey(form), id);
}

/** The reply of the form's job, once it has ended. Until then, its progress stands in `holder`. */
export async function jobReply(form, holder) {
  const path = `jobs/${sessionStorage.getItem(storageKey(form))}`;
  const [bar, step] = [html("progress", { "aria-label": "Progress" }), html("span", { role: "status" })];
  const cancel = button("Cancel", () => send({ path, method: "DELETE" }).catch((problem) => (step.textContent = problem.message)));
  holder.replaceChildren(html("p", { class: "row" }, bar, cancel, step));
  try {
    for (let waited = 50; ; waited = Math.min(2 * waited, LONGEST_PAUSE)) {
      const job = await status(path);
      if (job.state === "cancelled") throw fault("", "Cancelled. Nothing was stored.");
      if (!["queued", "running"].includes(job.state)) return await send({ path: `${path}/result` });
      step.textContent = job.step ?? job.state;
      if (job.progress) bar.value = job.progress;
      else bar.removeAttribute("value");
      await pause(waited);
    }
  } finally {
    sessionStorage.removeItem(storageKey(form));
    if (document.activeElement === cancel) form.querySelector("button.primary").focus();
    holder.replaceChildren();
  }
}

/** A broken connection does not end a job. Leaving the page breaks one too. */
function status(path) {
  return send({ path }).catch((problem) => {
    if (problem.status && problem.status !== 503) throw problem;
    return { state: "running", step: "waiting for the service" };
  });
}
