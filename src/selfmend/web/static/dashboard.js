// Every page works without this file. It adds what only a script can.

const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// A form is sent once, and the page holds still until its answer comes.
const sending = () => document.querySelector("[aria-busy]");

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sending()) event.preventDefault();
  else (event.submitter ?? event.target).setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => sending()?.removeAttribute("aria-busy"));

document.addEventListener("htmx:before:request", (event) => {
  if (event.target.matches("[data-refresh]") && (document.hidden || sending())) event.preventDefault();
});
document.addEventListener("htmx:finally:request", ({ target, detail }) => {
  if (target.matches?.("[data-refresh]") && !document.hidden && !sending()) {
    document.getElementById("offline").hidden = detail.ctx.response?.status === 200;
  }
});

// The plan follows the run while the slider is at its end, and stays put anywhere else.
function holdPlan() {
  const slider = document.getElementById("slider");
  if (!slider) return;
  document.getElementById("frame").textContent = `Frame ${slider.value} of ${slider.max}`;
  document.getElementById("plan").toggleAttribute("hx-morph-skip", slider.value !== slider.max);
}

holdPlan();
addEventListener("input", holdPlan);
document.addEventListener("htmx:after:swap", () => {
  const slider = document.querySelector("#plan:not([hx-morph-skip]) #slider");
  if (slider) slider.value = slider.max;
});
