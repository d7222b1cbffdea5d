"""Any ASE calculator."""

import json
import pkgutil
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms

from headstart.errors import InputError
from headstart.files import file_digest, fingerprint
from headstart.molecules.baselines.method import CalculationError, NotInstalledError
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.structures import Floats, Molecule, Molecules
from headstart.units import KCAL_PER_EV

_TRIALS = 5


def _factory(name: str) -> Callable[..., Any]:
    try:
        factory: Callable[..., Any] = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise (NotInstalledError if isinstance(error, ImportError) else InputError)(
            f"the calculator {name!r} cannot be imported ({error}). Write it as "
            "package.module:Name, and install that package wherever the study runs."
        ) from None
    except Exception as error:  # importing runs the module, which may raise anything
        raise InputError(
            f"the calculator {name!r} cannot be imported ({type(error).__name__}: {error}). "
            "Mend its module."
        ) from None
    return factory


@lru_cache(maxsize=8)
def _calculator(name: str, arguments: str, key: str) -> Any:
    """Built once in each process, since some load a large model."""
    factory = _factory(name)
    try:
        return factory(**json.loads(arguments))
    except Exception as error:
        # Its weights, or a package that it imports late, may be absent from this machine.
        is_absent = isinstance(error, ImportError | FileNotFoundError)
        raise (NotInstalledError if is_absent else InputError)(
            f"the calculator {name} cannot be built from {arguments} "
            f"({type(error).__name__}: {error}). Check its `arguments`."
        ) from None


@dataclass(frozen=True)
class AseMethod:
    """Offers the charge and spin in every usual place, since calculators differ in that."""

    settings: BaselineSettings
    key: str
    """Changes with the calculator's files, so that a long-lived worker builds it anew."""
    with_charges: bool = False

    def load(self, charge: int = 0, multiplicity: int = 1) -> Any:
        arguments = dict(self.settings.arguments)
        if self.settings.charge_argument:
            arguments[self.settings.charge_argument] = charge
        if self.settings.multiplicity_argument:
            arguments[self.settings.multiplicity_argument] = multiplicity
        return _calculator(str(self.settings.calculator), json.dumps(arguments), self.key)

    def __call__(self, molecule: Molecule) -> tuple[float, Floats | None]:
        count, multiplicity = len(molecule.numbers), molecule.unpaired + 1
        atoms = Atoms(molecule.numbers, molecule.positions)
        atoms.set_initial_charges(np.full(count, molecule.charge / count))
        atoms.set_initial_magnetic_moments(np.full(count, molecule.unpaired / count))
        atoms.info.update(charge=molecule.charge, spin=multiplicity, multiplicity=multiplicity)
        calculator = self.load(molecule.charge, multiplicity)
        try:
            # Many calculators write files with fixed names into the current folder.
            with tempfile.TemporaryDirectory(prefix="headstart-ase-") as folder, chdir(folder):
                # Or it may answer from memory, or start from the last molecule's solution.
                calculator.atoms, calculator.results = None, {}
                getattr(calculator, "reset", lambda: None)()
                atoms.calc = calculator
                energy_kcal = float(atoms.get_potential_energy()) * KCAL_PER_EV
                charges = atoms.get_charges() if self.with_charges else None
                return energy_kcal, None if charges is None else np.reshape(charges, count)
        except Exception as error:  # calculators raise anything
            raise CalculationError(f"{type(error).__name__}: {error}") from None


def located_calculator(settings: BaselineSettings, folder: Path) -> AseMethod:
    """With the files that its arguments name found in the study's folder."""
    key = fingerprint(
        settings.model_dump(exclude={"name"}, exclude_defaults=True),
        with_files(settings.arguments, folder, file_digest),
    )
    arguments = with_files(settings.arguments, folder, str)
    return AseMethod(settings.model_copy(update={"arguments": arguments}), key)


def checked_calculator(method: AseMethod, molecules: Molecules) -> AseMethod:
    """Finds out whether it gives charges, and refuses one that ignores the data's ions."""
    offered = method.load()
    if not hasattr(offered, "get_potential_energy"):
        raise InputError(f"the calculator {method.settings.calculator} is no ASE calculator.")
    _check_sees(method, molecules, "charge")
    _check_sees(method, molecules, "spin")
    return replace(method, with_charges="charges" in getattr(offered, "implemented_properties", ()))


def package_version(name: str) -> str:
    """That of ASE, for a calculator that no installed package owns."""
    package = name.replace(":", ".").partition(".")[0]
    owners = sorted(set(packages_distributions().get(package, ["ase"])))
    return ", ".join(f"{owner} {version(owner)}" for owner in owners)


def with_files(value: Any, folder: Path, convert: Callable[[Path], str]) -> Any:
    """Arguments, with each text that names a file, such as a model's weights, converted."""
    if isinstance(value, dict):
        return {key: with_files(each, folder, convert) for key, each in value.items()}
    if isinstance(value, list):
        return [with_files(each, folder, convert) for each in value]
    names_a_file = isinstance(value, str) and len(value) < 256 and (folder / value).is_file()
    return convert(folder.absolute() / value) if names_a_file else value


def _check_sees(method: AseMethod, molecules: Molecules, what: str) -> None:
    """Two states of one geometry must differ in energy."""
    rows = np.flatnonzero(molecules.charge if what == "charge" else molecules.unpaired > 1)
    for row in rows[np.argsort(molecules.sizes[rows], kind="stable")][:_TRIALS]:
        given = molecules[row]
        # Two electrons at a time, so that the other property can stay as it is.
        other = replace(given, charge=given.charge - 2 * int(np.sign(given.charge)))
        if what == "spin":
            other = replace(given, unpaired=given.unpaired - 2)
        try:
            difference_kcal = method(given)[0] - method(other)[0]
        except CalculationError:
            continue
        if abs(difference_kcal) > 1e-3:
            return
        key = "charge_argument" if what == "charge" else "multiplicity_argument"
        raise InputError(
            f"the calculator {method.settings.calculator} ignores the {what}: it gives "
            f"{given.id} the same energy in another {what} state. If it takes the {what} as an "
            f"argument, name that with `{key}`; otherwise choose another baseline."
        )
