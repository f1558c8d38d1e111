// The Add model page: choosing a provider fills in its settings, and shows its advice.

const presets = JSON.parse(document.getElementById("presets").textContent);
const choice = document.getElementById("id_preset");
const help = document.getElementById("id_preset_helptext");
const unchosen = help.textContent;

const advise = () => (help.textContent = presets[choice.value]?.advice || unchosen);

choice.addEventListener("change", () => {
  const { advice, ...settings } = presets[choice.value];
  // "Another provider" undoes the last preset, but keeps an address that was typed.
  const isTyped = !Object.values(presets).some(({ base_url }) => base_url === choice.form.elements.base_url.value);
  if (!choice.value && isTyped) delete settings.base_url;
  for (const [name, value] of Object.entries(settings)) {
    const control = choice.form.elements[name];
    control[control.type === "checkbox" ? "checked" : "value"] = value;
  }
  advise();
});
help.ariaLive = "polite";
// A form that was refused, or restored after Back, already has a choice.
advise();
