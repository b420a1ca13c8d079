export async function showSigns(element, face) {}
