import { ApiError } from "../api/client";
import { t } from "../words";

/** Saves a form. If someone else was first, `refresh` shows the current values and says whether they differ. */
export async function saving(save: Promise<unknown>, refresh: () => Promise<boolean>): Promise<void> {
  try {
    await save;
  } catch (error) {
    const mayBeStale = error instanceof ApiError && [404, 409].includes(error.status);
    throw mayBeStale && (await refresh()) ? new Error(t("changedMeanwhile")) : error;
  }
}
